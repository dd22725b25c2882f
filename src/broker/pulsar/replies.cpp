#include "broker/pulsar/replies.h"

#include <algorithm>
#include <array>
#include <bit>

#include "broker/pulsar/wire.h"

namespace streammill::pulsar {
namespace {

/// The tags under which a kind has the members that many share. 0 where it lacks one.
struct Tags {
  Kind kind = Kind::other;
  std::uint64_t request = 0;
  std::uint64_t handle = 0;
  std::uint64_t refusal = 0;
  std::uint64_t text = 0;
  std::uint64_t number = 0;
};

constexpr auto known_kinds = std::to_array<Tags>({
    {.kind = Kind::message, .handle = 1},
    {.kind = Kind::send_receipt, .handle = 1, .number = 2},
    {.kind = Kind::send_error, .handle = 1, .refusal = 3, .text = 4, .number = 2},
    {.kind = Kind::connected, .number = 3},
    {.kind = Kind::success, .request = 1},
    {.kind = Kind::error, .request = 1, .refusal = 2, .text = 3},
    {.kind = Kind::close_producer, .handle = 1},
    {.kind = Kind::close_consumer, .handle = 1},
    {.kind = Kind::producer_success, .request = 1, .text = 2},
    {.kind = Kind::ping},
    {.kind = Kind::partitions_response, .request = 2, .refusal = 4, .text = 5, .number = 1},
    {.kind = Kind::lookup_response, .request = 4, .refusal = 6, .text = 7},
    {.kind = Kind::last_id_response, .request = 2},
    {.kind = Kind::topics_response, .request = 1},
    {.kind = Kind::ack_response, .request = 6, .refusal = 4, .text = 5},
});

/// MessageIdData. An entry of -1 comes before a ledger's first.
Place parse_id(std::string_view bytes) {
  Place id{.index = -1};
  for_each_field(bytes, [&](const Field& field) {
    if (field.tag == 1) id.ledger = field.number;
    if (field.tag == 2) id.entry = field.number;
    if (field.tag == 4) id.index = static_cast<std::int32_t>(field.number);
  });
  if (id.ledger < -1 || id.entry < -1 || id.entry == after_all.entry) refuse_malformed();
  return id;
}

void read_message(std::string_view body, Reply& reply) {
  bool counting = true;
  for_each_field(body, [&](const Field& field) {
    if (field.tag == 2) reply.entry = parse_id(field.bytes).entry_start();
    if (field.tag != 4 || !counting) return;
    // A set bit is a message that is still to be acknowledged.
    reply.acknowledged += std::countr_zero(static_cast<std::uint64_t>(field.number));
    counting = field.number == 0;
  });
  if (!reply.entry) refuse_malformed();
}

void read_last_id(const Field& field, Reply& reply) {
  if (field.tag == 3) reply.mark = parse_id(field.bytes).next_entry();
  if (field.tag != 1) return;
  const Place last = parse_id(field.bytes);
  if (last.entry >= 0) reply.entry = last.entry_start();
  reply.batch_size = std::max<std::int64_t>(last.index + 1, 1);
}

void read_owner(const Field& field, Reply::Owner& owner) {
  if (field.tag == 1) owner.url = field.bytes;
  if (field.tag == 2) owner.tls_url = field.bytes;
  if (field.tag == 3) owner.redirect = field.number == 0;
  if (field.tag == 5) owner.authoritative = field.number != 0;
  if (field.tag == 8) owner.through_proxy = field.number != 0;
}

void read_own_member(const Field& field, Reply& reply) {
  if (reply.kind == Kind::last_id_response) read_last_id(field, reply);
  if (reply.kind == Kind::lookup_response) read_owner(field, reply.owner);
  if (reply.kind == Kind::topics_response && field.tag == 2) reply.topics.emplace_back(field.bytes);
  if (reply.kind == Kind::connected && field.tag == 4) {
    for_each_field(field.bytes, [&](const Field& flag) {
      if (flag.tag == 5) reply.can_look_only = flag.number != 0;
    });
  }
}

Reply parse_body(const Tags& tags, std::string_view body) {
  Reply reply{.kind = tags.kind};
  for_each_field(body, [&](const Field& field) {
    if (field.tag == 0) refuse_malformed();
    if (field.tag == tags.request) reply.request = field.number;
    if (field.tag == tags.handle) reply.handle = field.number;
    if (field.tag == tags.refusal) reply.refusal = static_cast<Refusal>(field.number);
    if (field.tag == tags.text) reply.text = field.bytes;
    if (field.tag == tags.number) reply.number = field.number;
    read_own_member(field, reply);
  });
  if (reply.kind == Kind::message) read_message(body, reply);
  return reply;
}

}  // namespace

Reply parse_reply(std::string_view frame) {
  Field body;
  for_each_field(take_sized(frame), [&](const Field& field) {
    if (field.tag != 1) body = field;
  });
  const auto* tags = std::ranges::find(known_kinds, body.tag, [](const Tags& each) {
    return static_cast<std::uint64_t>(each.kind);
  });
  if (tags == known_kinds.end()) return {};
  Reply reply = parse_body(*tags, body.bytes);
  reply.payload = frame;
  return reply;
}

}  // namespace streammill::pulsar
