#include "sql/sandbox/channel.h"

#include <arrow/buffer.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/arrow_status.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;

/// A message for sendmsg() or recvmsg(), with room for one descriptor.
struct Envelope {
  Envelope(const std::byte* bytes, std::size_t size) : part{const_cast<std::byte*>(bytes), size} {
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void Channel::await(short event, const Waiting& waiting) const {
  if (waiting) waiting();
  pollfd socket{.fd = socket_.number(), .events = event};
  poll(&socket, 1, waiting ? static_cast<int>(Call::wait_slice.count()) : -1);
}

bool Channel::is_quiet() const {
  pollfd socket{.fd = socket_.number(), .events = POLLIN};
  return poll(&socket, 1, 0) == 0;
}

void Channel::write(std::span<const std::byte> bytes, int file, const Waiting& waiting) {
  while (!bytes.empty()) {
    Envelope envelope(bytes.data(), bytes.size());
    if (file < 0) {
      envelope.message.msg_controllen = 0;
    } else {
      const cmsghdr rights{CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(envelope.control.data(), &rights, sizeof rights);
      std::memcpy(&envelope.control.at(CMSG_LEN(0)), &file, sizeof file);
    }
    const ssize_t count = sendmsg(socket_.number(), &envelope.message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0) {
      if (!would_block()) throw ChannelClosed();
      await(POLLOUT, waiting);
      continue;
    }
    bytes = bytes.subspan(count);
    file = -1;
  }
}

void Channel::read(std::span<std::byte> bytes, Descriptor& file, const Waiting& waiting) {
  while (!bytes.empty()) {
    Envelope envelope(bytes.data(), bytes.size());
    const ssize_t count =
        recvmsg(socket_.number(), &envelope.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (count < 0 && would_block()) {
      await(POLLIN, waiting);
      continue;
    }
    if (count <= 0) throw ChannelClosed();
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights), sizeof number);
      file = Descriptor(number);
    }
    bytes = bytes.subspan(count);
  }
}

void Channel::send(const Json& head, const Buffer& body, int file, const Waiting& waiting) {
  // Not JSON text, which would refuse a name that is not UTF-8.
  const std::vector<std::uint8_t> packed = Json::to_cbor(head);
  const std::array<std::size_t, 2> sizes{packed.size(),
                                         body ? static_cast<std::size_t>(body->size()) : 0};
  write(std::as_bytes(std::span(sizes)), file, waiting);
  write(std::as_bytes(std::span(packed)), -1, waiting);
  if (body) write({body->data_as<std::byte>(), sizes[1]}, -1, waiting);
}

Frame Channel::receive(std::size_t most_bytes, const Waiting& waiting) {
  Frame frame;
  std::array<std::size_t, 2> sizes{};
  read(std::as_writable_bytes(std::span(sizes)), frame.file, waiting);
  if (sizes[0] > most_bytes || sizes[1] > most_bytes - sizes[0]) {
    throw Error(ErrorCode::internal, "the query's process sent more than it may.");
  }
  std::vector<std::uint8_t> packed(sizes[0]);
  read(std::as_writable_bytes(std::span(packed)), frame.file, waiting);
  frame.head = Json::from_cbor(packed);
  if (sizes[1] == 0) return frame;
  frame.body = unwrap(arrow::AllocateBuffer(static_cast<std::int64_t>(sizes[1])));
  read({frame.body->mutable_data_as<std::byte>(), sizes[1]}, frame.file, waiting);
  return frame;
}

Json condition_to_json(const Condition& condition) {
  Json parts = Json::array();
  for (const Condition& part : condition.parts) parts.push_back(condition_to_json(part));
  const Constant& constant = condition.constant;
  Json tree{{"kind", condition.kind},
            {"parts", std::move(parts)},
            {"path", condition.path},
            {"constant", constant.kind},
            {"text", constant.text}};
  if (constant.microseconds) tree["microseconds"] = *constant.microseconds;
  return tree;
}

Condition condition_from_json(const Json& tree) {
  Condition condition{.kind = tree.at("kind"),
                      .path = tree.at("path"),
                      .constant = {.kind = tree.at("constant"), .text = tree.at("text")}};
  if (tree.contains("microseconds")) condition.constant.microseconds = tree.at("microseconds");
  for (const Json& part : tree.at("parts")) condition.parts.push_back(condition_from_json(part));
  return condition;
}

}  // namespace streammill::sql
