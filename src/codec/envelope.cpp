#include "codec/envelope.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <utility>

#include "base/text.h"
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
  Strings strings(budget);
  strings.bytes.reserve(text.size() * rows);
  for (std::size_t row = 0; row < rows; ++row) strings.append(text);
  return strings.finish(arrow::utf8(), rows, Flags(budget));
}

template <class Number>
ArrayData numbers(const DataType& type, std::span<const Message> messages, Number Message::* member,
                  Flags nulls, const Budget& budget) {
  Bytes values(budget);
  values.reserve(messages.size() * sizeof(Number));
  for (const Message& message : messages) values.push(message.*member);
  return make_array(type, messages.size(), std::move(nulls), {values.to_arrow()});
}

ArrayData timestamps(std::span<const Message> messages, const Budget& budget) {
  Flags nulls(budget);
  for (std::size_t row = 0; row < messages.size(); ++row) {
    if (messages[row].timestamp_ms == Message::no_timestamp) nulls.set(row);
  }
  return numbers(timestamp_type(), messages, &Message::timestamp_ms, std::move(nulls), budget);
}

class HeadersBuilder {
 public:
  explicit HeadersBuilder(const Budget& budget)
      : nulls_(budget), ends_(budget), names_(budget), values_(budget), budget_(budget) {}

  /// Returns whether every header was UTF-8. Other values are null unless `raw`.
  bool set(std::size_t row, const Message& message, bool raw) {
    pad_to(row);
    bool all_text = true;
    message.for_each_header([&](const Header& header) {
      const bool text_name = is_utf8(header.name);
      const bool text_value = !header.value || is_utf8(*header.value);
      if (header.value && (text_value || raw)) values_.set(names_.length(), *header.value);
      if (text_name) {
        names_.append(header.name);
      } else {
        names_.append(printable(header.name));
      }
      all_text = all_text && text_name && text_value;
    });
    ends_.push(names_.length());
    return all_text;
  }

  ArrayData finish(const DataType& type, std::size_t rows) {
    pad_to(rows);
    const std::size_t count = names_.length();
    return make_map(type, rows, std::move(nulls_), std::move(ends_),
                    names_.finish(arrow::utf8(), count, Flags(budget_)),
                    values_.finish(static_cast<const arrow::MapType&>(*type).item_type(), count));
  }

 private:
  void pad_to(std::size_t rows) {
    if (ends_.length() == rows) return;
    nulls_.set(ends_.length(), rows);
    ends_.pad_to(rows);
  }

  Flags nulls_;
  Offsets ends_;
  Strings names_;
  SparseStrings values_;
  Budget budget_;
};

}  // namespace

arrow::FieldVector Envelope::fields(Format key_format) {
  return {arrow::field(std::string(meta::topic), arrow::utf8()),
          arrow::field(std::string(meta::partition), arrow::int32()),
          arrow::field(std::string(meta::offset), arrow::int64()),
          arrow::field(std::string(meta::timestamp), timestamp_type()),
          arrow::field(std::string(meta::key), key_type(key_format)),
          arrow::field(std::string(meta::headers), headers_type())};
}

DataType Envelope::header_bytes_type() { return arrow::map(arrow::utf8(), arrow::binary()); }

Envelope Envelope::decode(std::string_view topic, std::span<const Message> messages,
                          Format key_format, const Budget& budget) {
  Envelope envelope;
  SparseStrings keys(budget);
  SparseStrings raw_keys(budget);
  HeadersBuilder headers(budget);
  HeadersBuilder raw_headers(budget);
  const std::size_t rows = messages.size();
  for (std::size_t row = 0; row < rows; ++row) {
    const Message& message = messages[row];
    if (const auto key = message.key()) {
      const bool fits = key_format == Format::bytes || is_utf8(*key);
      (fits ? keys : raw_keys).set(row, *key);
      if (!fits) ++envelope.binary_keys;
    }
    if (!headers.set(row, message, false)) {
      raw_headers.set(row, message, true);
      ++envelope.binary_headers;
    }
  }
  envelope.columns = {
      repeated(topic, rows, budget),
      numbers(arrow::int32(), messages, &Message::partition, Flags(budget), budget),
      numbers(arrow::int64(), messages, &Message::offset, Flags(budget), budget),
      timestamps(messages, budget),
      keys.finish(key_type(key_format), rows),
      headers.finish(headers_type(), rows),
  };
  if (envelope.binary_keys > 0) envelope.key_bytes = raw_keys.finish(arrow::binary(), rows);
  if (envelope.binary_headers > 0) {
    envelope.headers_bytes = raw_headers.finish(header_bytes_type(), rows);
  }
  return envelope;
}

}  // namespace streammill
