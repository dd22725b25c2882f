#include "broker/pulsar/entry_builder.h"

#include "base/base64.h"
#include "base/text.h"
#include "broker/pulsar/entry.h"

namespace streammill::pulsar {

Key::Key(std::string_view bytes) : bytes_(bytes) {
  if (!is_utf8(bytes)) encoded_ = to_base64(bytes);
}

std::uint32_t Key::hash() const {
  std::uint32_t hash = 0;
  const auto add = [&hash](std::uint32_t utf16_unit) { hash = 31 * hash + utf16_unit; };
  for (std::string_view rest = text(); !rest.empty();) {
    const CodePoint point = first_code_point(rest);
    rest.remove_prefix(point.size);
    if (point.value < 0x10000) {
      add(point.value);
    } else {
      add(0xD800 + ((point.value - 0x10000) >> 10U));
      add(0xDC00 + (point.value & 0x3FFU));
    }
  }
  return hash & 0x7FFFFFFFU;
}

std::size_t EntryBuilder::most_bytes(const MessageFields& message) {
  constexpr std::size_t framing = 256;
  constexpr std::size_t header_framing = 16;
  // The key may be base64, and is there twice.
  std::size_t size =
      framing + 3 * message.key.value_or("").size() + message.value.value_or("").size();
  for (const Header& header : message.headers) {
    size += header_framing + header.name.size() + header.value.value_or("").size();
  }
  return size;
}

void EntryBuilder::add(const Message& message, const std::optional<Key>& key) {
  scratch_.clear();
  message.for_each_header([this](const Header& header) {
    scratch_.message(1, Fields().bytes(1, header.name).bytes(2, header.value.value_or("")));
  });
  if (key) {
    const int is_base64 = key->is_base64() ? 1 : 0;
    scratch_.bytes(2, key->text()).number(6, is_base64);
    // As in Java's client, a batch has the key of its first message.
    if (payload_.empty()) metadata_.bytes(6, key->text()).number(17, is_base64);
  }
  const std::string_view value = message.value().value_or("");
  scratch_.number(3, std::ssize(value)).number(8, next_sequence_++);
  if (!message.value()) scratch_.number(9, 1);
  put_sized(payload_, scratch_.view());
  payload_.append(value);
}

std::string EntryBuilder::finish(std::string_view producer, TimePoint now) {
  metadata_.bytes(1, producer).number(2, first_sequence_).number(24, next_sequence_ - 1);
  metadata_.number(3, now.time_since_epoch().count()).number(9, std::ssize(payload_));
  metadata_.number(11, next_sequence_ - first_sequence_);

  const std::size_t checked_from = checksum_magic.size() + 4;
  std::string entry(checked_from, '\0');
  put_sized(entry, metadata_.view());
  entry.append(payload_);
  std::string head(checksum_magic);
  put_big_endian(head, checksum(std::string_view(entry).substr(checked_from)), 4);
  entry.replace(0, checked_from, head);

  metadata_.clear();
  payload_.clear();
  first_sequence_ = next_sequence_;
  return entry;
}

}  // namespace streammill::pulsar
