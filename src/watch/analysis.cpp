#include "watch/analysis.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/typed/router.h"
#include "lake/schema.h"
#include "watch/columns.h"
#include "watch/discretion.h"
#include "watch/newest.h"
#include "watch/sampler.h"

namespace streammill::watch {
namespace {

using arrow::Type;
using Json = nlohmann::ordered_json;

/// For the types that only a query's result, or a field of nothing but nulls, can have.
std::string rare_sql_type(Type::type id) {
  constexpr auto names = std::to_array<std::pair<Type::type, std::string_view>>(
      {{Type::NA, "NULL"},
       {Type::INT8, "TINYINT"},
       {Type::INT16, "SMALLINT"},
       {Type::UINT8, "UTINYINT"},
       {Type::UINT16, "USMALLINT"},
       {Type::UINT32, "UINTEGER"},
       {Type::UINT64, "UBIGINT"},
       {Type::INTERVAL_MONTH_DAY_NANO, "INTERVAL"},
       {Type::DURATION, "INTERVAL"},
       {Type::DICTIONARY, "VARCHAR"}});
  const auto* found =
      std::ranges::find_if(names, [&](const auto& each) { return each.first == id; });
  return std::string(found == names.end() ? "BLOB" : found->second);
}

std::string sql_type(const arrow::DataType& type) {
  std::vector<std::string> parts;
  for (const auto& field : lake::nested_fields(type)) {
    const std::string part = sql_type(*field->type());
    parts.push_back(type.id() == Type::STRUCT ? fmt("{} {}", field->name(), part) : part);
  }
  switch (type.id()) {
    case Type::BOOL:
      return "BOOLEAN";
    case Type::INT32:
      return "INTEGER";
    case Type::INT64:
      return "BIGINT";
    case Type::FLOAT:
      return "FLOAT";
    case Type::DOUBLE:
      return "DOUBLE";
    case Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt("DECIMAL({},{})", decimal.precision(), decimal.scale());
    }
    case Type::STRING:
      return "VARCHAR";
    case Type::DATE32:
      return "DATE";
    case Type::TIME64:
      return "TIME";
    case Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty() ? "TIMESTAMP"
                                                                               : "TIMESTAMPTZ";
    case Type::LIST:
      return parts.front() + "[]";
    case Type::STRUCT:
      return fmt("STRUCT({})", join(parts, ", "));
    case Type::MAP:
      return fmt("MAP({})", join(parts, ", "));
    case Type::FIXED_SIZE_LIST:
      return sql_type(*type.field(0)->type()) + "[]";
    default:
      return rare_sql_type(type.id());
  }
}

Newest newest_of(Broker& broker, const std::string& topic, TimePoint now, Call& call) {
  try {
    return Newest::stored(broker, topic, now, call);
  } catch (const Error& error) {
    // What has no history, such as a plain NATS subject, may still be followed.
    if (error.code() != ErrorCode::topic_not_found) throw;
    return Newest::arriving(broker, topic, std::chrono::seconds(3), call);
  }
}

}  // namespace

Analysis analyse(const Cluster& cluster, const std::string& topic, const TopicSettings& settings,
                 TimePoint now, Call& call) try {
  const DecodeOptions options = decode_options(cluster, settings);
  const Newest newest = newest_of(*cluster.broker, topic, now, call);
  const std::span<const Message> messages = newest.batch.messages;
  const Decoded decoded =
      Decoded::of(topic, messages, options, look_up_schemas(topic, messages, options, call));

  Columns columns(options, "");
  for (const auto& batch : decoded.batches) columns.meet(*batch);
  Misfits misfits;
  std::int64_t bytes = 0;
  for (const auto& batch : decoded.batches) {
    const auto blank = [&](const auto& type) {
      return unwrap(arrow::MakeArrayOfNull(type, batch->num_rows()));
    };
    bytes += unwrap(arrow::util::ReferencedBufferSize(*columns.fit(
        *batch, blank(columns.schema()->field(0)->type()), blank(arrow::float64()), misfits)));
  }

  Analysis analysis{.messages = std::ssize(messages),
                    .parse_failures = decoded.failures,
                    .first_failure = decoded.first_failure,
                    .columns = columns.schema(),
                    .saved_columns = columns.saved(),
                    .rate = newest.rate};
  for (const auto& [column, count] : misfits) analysis.misfits += count;
  if (messages.empty() || newest.rate.value_or(0) <= 0) return analysis;
  analysis.sample_rate = 1 / weight_at(*newest.rate, settings.row_budget);
  analysis.sampled = analysis.sample_rate < 1;
  const double row_bytes = static_cast<double>(bytes) / static_cast<double>(messages.size());
  const double rows = std::min(static_cast<double>(settings.row_budget),
                               static_cast<double>(settings.byte_budget) / row_bytes);
  const std::chrono::duration<double> history(
      std::min(rows / (*newest.rate * analysis.sample_rate), seconds_of(longest_window)));
  analysis.history = std::chrono::round<Duration>(history);
  return analysis;
} catch (const Error&) {
  std::rethrow_exception(discreet_exception(cluster, topic));
}

Json Analysis::to_json() const {
  return {{"messages", messages},
          {"columns", describe_columns(*columns)},
          {"parse_failures", parse_failures},
          {"first_failure", parse_failures > 0 ? Json(first_failure) : Json()},
          {"misfits", misfits},
          {"rate", rate ? Json(*rate) : Json()},
          {"history_seconds", seconds_of(history)},
          {"sampled", sampled},
          {"sample_rate", sample_rate}};
}

Json describe_columns(const arrow::Schema& columns) {
  Json list = Json::array();
  for (const auto& field : columns.fields()) {
    list.push_back({{"name", field->name()}, {"type", sql_type(*field->type())}});
  }
  return list;
}

}  // namespace streammill::watch
