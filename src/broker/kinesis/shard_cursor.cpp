#include "broker/kinesis/shard_cursor.h"

#include <simdjson.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/backoff.h"
#include "base/base64.h"
#include "base/text.h"
#include "broker/kinesis/aggregate.h"

namespace streammill::kinesis {
namespace {

using Kind = Place::Kind;
using Clock = std::chrono::steady_clock;

constexpr int unpaced_pages = 3;
constexpr Duration busy_pace{200};
constexpr Duration idle_pace{500};

/// A stream that chooses shards itself takes records without one.
std::optional<std::string_view> key_of(simdjson::ondemand::object& record) {
  auto key = record["PartitionKey"];
  if (key.error() == simdjson::NO_SUCH_FIELD) return std::nullopt;
  return std::string_view(key);
}

}  // namespace

ShardCursor::ShardCursor(Api& api, const Stream& stream, const Shard& shard, Place from,
                         std::optional<Place> to)
    : api_(&api),
      stream_(&stream),
      shard_(shard.id),
      shard_closed_(shard.closed),
      next_(std::move(from)),
      to_(std::move(to)) {
  done_ = next_.kind == Kind::finished;
  if (!to_ || done_) return;
  if (to_->kind == Kind::horizon) {
    done_ = true;
  } else if (next_.kind == Kind::instant && to_->kind == Kind::record) {
    done_ = next_.time > to_->time;
  } else if (next_.kind != Kind::horizon) {
    done_ = to_->admits(next_.sequence, next_.row, next_.time);
  }
}

bool ShardCursor::past_retention() const {
  return std::max(next_.time, stream_->created) < stream_->server_now() - stream_->retention;
}

Error ShardCursor::overtaken() const {
  return {ErrorCode::offset_out_of_range,
          fmt("retention passed {} of {} while it was being read. Read again, from a later time.",
              naming.partition_name(shard_), in_quotes(stream_->name))};
}

void ShardCursor::seek(Call& call) {
  nlohmann::json request{{"StreamName", stream_->name},
                         {"ShardId", naming.partition_name(shard_)},
                         {"ShardIteratorType", "TRIM_HORIZON"}};
  AwsService::Retries retries = transfer_retries;
  const bool by_time = next_.kind == Kind::instant && !api_->lacks_time_index;
  if (next_.kind == Kind::record) {
    request["ShardIteratorType"] =
        next_.row == Place::past_rows && !proving_ ? "AFTER_SEQUENCE_NUMBER" : "AT_SEQUENCE_NUMBER";
    request["StartingSequenceNumber"] = next_.sequence;
  } else if (by_time) {
    // A time in the future is refused. One millisecond less allows for rounding.
    const TimePoint time = std::min(next_.time, stream_->server_now()) - Duration(1);
    request["ShardIteratorType"] = "AT_TIMESTAMP";
    request["Timestamp"] = std::chrono::duration<double>(time.time_since_epoch()).count();
    // kinesalite never answers if no record is that late.
    if (api_->is_emulator()) retries = {.unreachable = {}, .silent = std::chrono::seconds(5)};
  }
  try {
    const auto reply = api_->ask("GetShardIterator", request, retries, call);
    if (!reply.contains("ShardIterator") || !reply["ShardIterator"].is_string()) {
      throw api_->nonsense();
    }
    iterator_ = reply["ShardIterator"].get<std::string>();
  } catch (const HttpFailure& failure) {
    if (!by_time || !api_->is_emulator() || failure.code() != ErrorCode::unreachable) throw;
    api_->lacks_time_index = true;
    seek(call);
  }
}

std::string ShardCursor::get_records(int most_records, Call& call) {
  for (bool renewed = false;; renewed = true) {
    if (iterator_.empty()) seek(call);
    try {
      const nlohmann::json request{{"ShardIterator", iterator_}, {"Limit", most_records}};
      return api_->send("GetRecords", request.dump(), transfer_retries, call).body;
    } catch (const AwsError& error) {
      if (error.type() != "ExpiredIteratorException" || renewed) throw;
    }
    iterator_.clear();
    if (guarded_ && next_.kind == Kind::instant && past_retention()) throw overtaken();
  }
}

void ShardCursor::finish(Place at) {
  next_ = std::move(at);
  done_ = true;
}

void ShardCursor::read_record(Row& row, const std::function<void(const Row&)>& visit) {
  const auto offer = [&] {
    if (to_ && to_->admits(row.sequence, row.index, row.arrived)) {
      finish(*to_);
    } else if (next_.admits(row.sequence, row.index, row.arrived)) {
      visit(row);
    }
  };
  const bool begun = next_.admits(row.sequence, Place::past_rows, row.arrived);
  if (const auto inner = deaggregate(row.data)) {
    row.aggregated = true;
    for (; row.index < inner->size() && !done_; ++row.index) {
      row.key = (*inner)[row.index].key;
      row.data = (*inner)[row.index].data;
      offer();
    }
  } else {
    offer();
  }
  if (done_ || !begun) return;
  next_.kind = Kind::record;
  next_.sequence = row.sequence;
  next_.row = Place::past_rows;
  next_.time = row.arrived;
  if (to_ && to_->admits(row.sequence, Place::past_rows, row.arrived)) finish(*to_);
}

ShardCursor::PageEnd ShardCursor::read_page(std::string& body,
                                            const std::function<void(const Row&)>& visit) try {
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document page = parser.iterate(simdjson::pad(body));
  PageEnd end{.closed = true};
  bool has_records = false;
  std::string data;
  for (auto field : page.get_object()) {
    const std::string_view name = field.escaped_key();
    if (field.value().is_null()) continue;
    if (name == "MillisBehindLatest") end.caught_up = field.value().get_double() == 0.0;
    if (name == "NextShardIterator") {
      iterator_ = std::string_view(field.value());
      end.closed = false;
    }
    if (name != "Records") continue;
    has_records = true;
    for (simdjson::ondemand::object record : field.value().get_array()) {
      if (done_) break;
      ++end.records;
      Row row{.sequence = record["SequenceNumber"],
              .arrived = from_epoch_seconds(record["ApproximateArrivalTimestamp"]),
              .key = key_of(record)};
      if (!from_base64(record["Data"], data) || !Place::is_sequence(row.sequence)) {
        throw api_->nonsense();
      }
      if (std::exchange(proving_, false) && row.sequence != next_.sequence) throw overtaken();
      row.data = data;
      read_record(row, visit);
    }
  }
  if (!has_records) throw api_->nonsense();
  return end;
} catch (const simdjson::simdjson_error&) {
  throw api_->nonsense();
}

void ShardCursor::fetch(int most_records, const std::function<void(const Row&)>& visit,
                        Call& call) {
  if (done_) return;
  const Clock::time_point began = Clock::now();
  const TimePoint asked = stream_->server_now();
  const bool seeking_by_hand = next_.kind == Kind::instant && api_->lacks_time_index;
  if (guarded_ && next_.kind == Kind::record && past_retention() &&
      !std::exchange(proving_, true)) {
    iterator_.clear();
  }
  const bool proves = proving_;
  std::string body = get_records(seeking_by_hand ? largest_page : most_records, call);
  const PageEnd end = read_page(body, visit);
  if (done_) return;
  // Emulators say that they are caught up with every page, so only an empty one counts.
  const bool at_newest = end.records == (proves && !proving_ ? 1 : 0) && end.caught_up;
  if (proving_ && (at_newest || end.closed)) throw overtaken();
  seems_caught_up_ = end.caught_up && end.records < most_records && body.size() < 8 * mebibyte;
  if (end.closed || (at_newest && (to_ || shard_closed_))) {
    finish(to_.value_or(Place{.kind = Kind::finished}));
  } else if (at_newest) {
    due_ = began + idle_pace;
    // So that the place of a quiet shard does not fall behind retention.
    if (asked - next_.time > 2 * clock_slack)
      next_ = stream_->lasting(Kind::instant, asked - clock_slack);
  } else if (++pages_ >= unpaced_pages && !api_->is_emulator()) {
    due_ = began + busy_pace;
  }
}

void walk(ShardCursor& cursor, int page_records, const std::function<void(const Row&)>& visit,
          const std::function<bool()>& enough, Call& call) {
  while (!cursor.done() && !enough()) {
    if (const auto wait = cursor.due() - Clock::now(); wait.count() > 0) {
      pause(std::chrono::ceil<Duration>(wait), call);
    }
    call.check();
    cursor.fetch(page_records, visit, call);
  }
}

}  // namespace streammill::kinesis
