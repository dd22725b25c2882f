#include "codec/envelope.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <map>
#include <utility>

#include "base/text.h"
#include "codec/registry/framing.h"
#include "schema/names.h"

namespace streammill {
namespace {

DataType key_type(Format format) {
  return format == Format::bytes ? arrow::binary() : arrow::utf8();
}

const DataType& timestamp_type() {
  static const DataType type = arrow::timestamp(arrow::TimeUnit::MILLI, "UTC");
  return type;
}

const DataType& headers_type() {
  static const DataType type = arrow::map(arrow::utf8(), arrow::utf8());
  return type;
}

ArrayData repeated(std::string_view text, std::size_t rows, const Budget& budget) {
  const std::string padded = std::string(text).append(Bytes::wide_load, '\0');
  Strings strings(budget);
  strings.bytes.reserve(text.size() * rows);
  for (std::size_t row = 0; row < rows; ++row) strings.append_padded({padded.data(), text.size()});
  return strings.finish(arrow::utf8(), rows, Flags(budget));
}

/// A thread's chunks share one array, which would otherwise be among a frame's largest.
ArrayData topic_names(std::string_view topic, std::size_t rows) {
  thread_local std::string name;
  thread_local ArrayData shared;
  if (!shared || name != topic || std::cmp_less(shared->length, rows)) {
    shared = repeated(topic, rows + (rows / 4), Bytes::unlimited().budget());
    name = topic;
  }
  return shared->Slice(0, static_cast<std::int64_t>(rows));
}

template <class Number>
ArrayData numbers(const DataType& type, std::span<const Message> messages, Number Message::* member,
                  Flags nulls, const Budget& budget) {
  Bytes values(budget);
  values.reserve(messages.size() * sizeof(Number));
  for (const Message& message : messages) values.push(message.*member);
  return make_array(type, messages.size(), std::move(nulls), {values.to_arrow()});
}

ArrayData partition_names(std::span<const Message> messages, const Naming& naming,
                          const Budget& budget) {
  std::map<PartitionId, std::string> names;
  Strings strings(budget);
  for (const Message& message : messages) {
    std::string& name = names[message.partition];
    if (name.empty()) name = naming.partition_name(message.partition);
    strings.append(name);
  }
  return strings.finish(arrow::utf8(), messages.size(), Flags(budget));
}

ArrayData ids(std::span<const Message> messages, const Budget& budget) {
  Strings strings(budget);
  for (const Message& message : messages) strings.append_padded(message.id());
  return strings.finish(arrow::utf8(), messages.size(), Flags(budget));
}

ArrayData timestamps(std::span<const Message> messages, const Budget& budget) {
  Flags nulls(budget);
  for (std::size_t row = 0; row < messages.size(); ++row) {
    if (messages[row].timestamp_ms == Message::no_timestamp) nulls.set(row);
  }
  return numbers(timestamp_type(), messages, &Message::timestamp_ms, std::move(nulls), budget);
}

/// Most keys and headers are short ASCII, for which a call would cost more than the check.
bool is_text(std::string_view bytes) {
  unsigned seen = 0;
  for (const char byte : bytes) seen |= static_cast<unsigned char>(byte);
  return seen < 0x80 || is_utf8(bytes);
}

}  // namespace

arrow::FieldVector Envelope::fields(const DecodeOptions& options) {
  const Naming& naming = options.naming;
  return {
      arrow::field(std::string(meta::topic), arrow::utf8()),
      arrow::field(std::string(meta::partition),
                   naming.text_partitions() ? arrow::utf8() : arrow::int32()),
      arrow::field(std::string(meta::offset), naming.text_offsets ? arrow::utf8() : arrow::int64()),
      arrow::field(std::string(meta::timestamp), timestamp_type()),
      arrow::field(std::string(meta::key), key_type(options.key_format)),
      arrow::field(std::string(meta::headers), headers_type())};
}

DataType Envelope::header_bytes_type() { return arrow::map(arrow::utf8(), arrow::binary()); }

bool EnvelopeBuilder::Headers::set(std::size_t row, const Message& message, bool raw) {
  pad_to(row);
  bool all_text = true;
  message.for_each_header([&](const Header& header) {
    const bool text_name = is_text(header.name);
    const bool text_value = !header.value || is_text(*header.value);
    if (header.value && (text_value || raw)) values_.set(names_.length(), *header.value);
    if (text_name) {
      names_.append_padded(header.name);
    } else {
      names_.append(printable(header.name));
    }
    all_text = all_text && text_name && text_value;
  });
  ends_.push(names_.length());
  return all_text;
}

ArrayData EnvelopeBuilder::Headers::finish(const DataType& type, std::size_t rows) {
  pad_to(rows);
  const std::size_t count = names_.length();
  return make_map(type, rows, std::move(nulls_), std::move(ends_),
                  names_.finish(arrow::utf8(), count, Flags(budget_)),
                  values_.finish(static_cast<const arrow::MapType&>(*type).item_type(), count));
}

void EnvelopeBuilder::Headers::pad_to(std::size_t rows) {
  if (ends_.length() == rows) return;
  nulls_.set(ends_.length(), rows);
  ends_.pad_to(rows);
}

EnvelopeBuilder::EnvelopeBuilder(const DecodeOptions& options, const Budget& budget)
    : options_(&options),
      budget_(budget),
      wants_keys_(options.wants_metadata(meta::key) || options.wants_metadata(meta::key_bytes)),
      wants_headers_(options.wants_metadata(meta::headers) ||
                     options.wants_metadata(meta::headers_bytes)),
      keys_(budget),
      raw_keys_(budget),
      headers_(budget),
      raw_headers_(budget) {}

void EnvelopeBuilder::set_key(std::size_t row, const Message& message) {
  if (const auto key = message.key(); key && wants_keys_) {
    const bool fits = options_->key_format == Format::bytes || is_text(*key);
    (fits ? keys_ : raw_keys_).set(row, *key);
    if (!fits) ++envelope_.binary_keys;
    if (key->empty() || key->front() > '\3' || may_be_long_key(*key, Role::key)) return;
    const auto frame = frame_of_prefix(*key);
    if (frame && frame->id.is_likely()) ++envelope_.framed_keys;
  }
}

void EnvelopeBuilder::set_typed_key(std::size_t row, const Message& message,
                                    std::optional<std::string_view> text) {
  if (text) keys_.set_own(row, *text);
  raw_keys_.set(row, message.key().value_or(""));
}

void EnvelopeBuilder::set_headers(std::size_t row, const Message& message) {
  if (wants_headers_ && !headers_.set(row, message, false)) {
    raw_headers_.set(row, message, true);
    ++envelope_.binary_headers;
  }
}

Envelope EnvelopeBuilder::finish(std::string_view topic, std::span<const Message> messages) {
  const std::size_t rows = messages.size();
  const Naming& naming = options_->naming;
  const auto add = [this](std::string_view name, const auto& make) {
    envelope_.columns.push_back(options_->wants_metadata(name) ? make() : nullptr);
  };
  add(meta::topic, [&] { return topic_names(topic, rows); });
  add(meta::partition, [&] {
    if (naming.text_partitions()) return partition_names(messages, naming, budget_);
    return numbers(arrow::int32(), messages, &Message::partition, Flags(budget_), budget_);
  });
  add(meta::offset, [&] {
    if (naming.text_offsets) return ids(messages, budget_);
    return numbers(arrow::int64(), messages, &Message::offset, Flags(budget_), budget_);
  });
  add(meta::timestamp, [&] { return timestamps(messages, budget_); });
  add(meta::key, [&] { return keys_.finish(key_type(options_->key_format), rows); });
  add(meta::headers, [&] { return headers_.finish(headers_type(), rows); });
  if (!raw_keys_.empty()) envelope_.key_bytes = raw_keys_.finish(arrow::binary(), rows);
  if (envelope_.binary_headers > 0) {
    envelope_.headers_bytes = raw_headers_.finish(Envelope::header_bytes_type(), rows);
  }
  return std::move(envelope_);
}

}  // namespace streammill
