#include "land/message_lookup.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "codec/json/encoder.h"
#include "lake/scan.h"
#include "lake/values.h"
#include "schema/names.h"

namespace streammill::land {
namespace {

constexpr std::int64_t microseconds = 1000;

/// Whether a file's bounds leave room for one of the ascending `values`.
bool may_hold(const lake::DataFile& file, const arrow::Field& column,
              std::span<const std::int64_t> values) {
  const auto stats = file.stats.find(lake::id_of(column));
  if (values.empty() || stats == file.stats.end()) return true;
  const auto lower = lake::as_integer(stats->second.lower.value_or(""));
  const auto upper = lake::as_integer(stats->second.upper.value_or(""));
  if (!lower || !upper) return true;
  const auto first = std::ranges::lower_bound(values, *lower);
  return first != values.end() && *first <= *upper;
}

/// Ascending, or empty if they cannot be told from a file's bounds.
std::vector<std::int64_t> sorted(std::span<const Message> messages, std::int64_t Message::* member,
                                 std::int64_t scale) {
  std::vector<std::int64_t> values;
  for (const Message& message : messages) {
    if (message.*member < 0 || message.*member > INT64_MAX / scale) return {};
    values.push_back(message.*member * scale);
  }
  std::ranges::sort(values);
  return values;
}

/// Each message's topic, partition and offset as text, and its number.
using Places = std::unordered_multimap<std::string, std::size_t>;

/// `rows` have those three columns, and then the time.
void mark_found(const arrow::RecordBatch& rows, const Places& wanted,
                std::span<const Message> messages, std::vector<bool>& found) {
  Bytes place = Bytes::unlimited();
  std::vector<std::unique_ptr<JsonEncoder>> parts;
  for (const int i : {0, 1, 2}) {
    parts.push_back(JsonEncoder::of_column(*rows.schema()->field(i), rows.column(i)));
  }
  const arrow::TimestampArray stamped(rows.column_data(3));
  for (std::int64_t row = 0; row < rows.num_rows(); ++row) {
    place.truncate(0);
    for (const auto& part : parts) {
      part->append_text(row, place);
      place.append(" ");
    }
    // A topic that was made again uses the same offsets, at other times.
    for (auto [at, end] = wanted.equal_range(std::string(place.view())); at != end; ++at) {
      if (stamped.IsNull(row) ||
          stamped.Value(row) / microseconds == messages[at->second].timestamp_ms) {
        found[at->second] = true;
      }
    }
  }
}

}  // namespace

std::vector<bool> already_in(lake::Table& table, const std::string& topic,
                             std::span<const Message> messages, const Naming& naming, Call& call) {
  std::vector<bool> found(messages.size());
  arrow::FieldVector fields;
  for (const auto name : {meta::topic, meta::partition, meta::offset, meta::timestamp}) {
    fields.push_back(table.metadata().schema().columns->GetFieldByName(std::string(name)));
    if (!fields.back()) return found;
  }
  if (fields[3]->type()->id() != arrow::Type::TIMESTAMP) return found;

  Places wanted;
  for (const Message& message : messages) {
    wanted.emplace(
        fmt("{} {} {} ", topic, naming.partition_name(message.partition), message.offset_text()),
        wanted.size());
  }
  const auto times = sorted(messages, &Message::timestamp_ms, microseconds);
  const auto offsets =
      naming.text_offsets ? std::vector<std::int64_t>() : sorted(messages, &Message::offset, 1);
  const auto may_matter = [&](const lake::DataFile& file) {
    return may_hold(file, *fields[3], times) && may_hold(file, *fields[2], offsets);
  };
  for (const lake::FileTask& task : plan_scan(table, table.metadata().head(), may_matter, call)) {
    lake::FileReader reader(table, task, arrow::schema(fields), call);
    while (const auto rows = reader.next(call).batch) {
      mark_found(*rows, wanted, messages, found);
    }
  }
  return found;
}

}  // namespace streammill::land
