#include "land/replay.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "broker/position_order.h"
#include "lake/data_files.h"
#include "lake/scan.h"
#include "land/checkpoint.h"
#include "land/destination.h"
#include "land/message_lookup.h"
#include "land/reject_rows.h"
#include "land/rejects.h"
#include "land/row_decoder.h"
#include "land/rows.h"

namespace streammill::land {
namespace {

/// Differs after each replay's commit, which fences another replay.
constexpr std::string_view last_replay_property = "streammill.last-replay";

bool has_passed(const Checkpoint& checkpoint, const Bookmark& passed) {
  if (!checkpoint.bookmark.may_be_in(passed.identity)) return true;
  const auto& [partition, position] = *passed.positions.begin();
  const auto reached = checkpoint.bookmark.positions.find(partition);

  return reached != checkpoint.bookmark.positions.end() && !precedes(reached->second, position);
}

class Replay {
 public:
  Replay(const lake::Lake& lake, const lake::TableName& name, const DecodeOptions& decode,
         Call& call)
      : call_(&call),
        spec_{.decode = decode, .tables = {name}},
        destination_(lake, name, spec_),
        rejects_(lake::Table::open(lake, rejects_name(name), call)) {
    const auto table = lake::Table::find(lake, name, call);
    const std::string cdc = table ? table->metadata().property(lake::property::cdc) : "";
    if ((!cdc.empty() && cdc != name_of(Cdc::append)) ||
        !rejects_.metadata().property(replay_property::function).empty()) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} is keyed or made by a function, so a message counts only in its order. "
                      "Run its pipeline with --rebuild, which lands all that now can.",
                      in_quotes(name.text())));
    }
    if (const std::string columns = rejects_.metadata().property(replay_property::columns);
        !columns.empty()) {
      spec_.columns =
          lake::Schema::from_json(nlohmann::json::parse(columns, nullptr, false)).columns;
    }
  }

  Replayed run() {
    const lake::MetadataPointer start = rejects_.shared_metadata();
    for (const lake::FileTask& task : plan_scan(rejects_, start->head(), nullptr, *call_)) {
      replay_file(task, start->schema());
    }
    return counts_;
  }

 private:
  void replay_file(const lake::FileTask& task, const lake::Schema& schema) {
    std::vector<std::shared_ptr<arrow::Table>> kept;
    changed_ = false;
    lake::FileReader reader(rejects_, task, schema.columns, *call_);
    while (const auto rows = reader.next(*call_).batch) {
      const ReadRejects read(*rows);
      spec_.decode.naming = read.naming();
      std::map<std::string, std::vector<Reject>> by_topic;
      for (const Reject& reject : read.all()) by_topic[reject.passed.topic].push_back(reject);
      for (auto& [topic, rejects] : by_topic) {
        spec_.topic = topic;
        const std::vector<Reject> left = land(std::move(rejects));
        if (!left.empty()) kept.push_back(to_rows(left, spec_.decode.naming, schema));
      }
    }
    if (!changed_) return;
    lake::Commit change{.base_schema_id = schema.id, .removed = {task.data->file.path}};
    for (const auto& rows : kept) {
      std::ranges::move(lake::write_rows(rejects_, schema, *rows, *call_),
                        std::back_inserter(change.added));
    }
    lake::commit(rejects_, change, *call_);
  }

  /// Returns those that stay.
  std::vector<Reject> land(std::vector<Reject> rejects) {
    destination_.refresh(*call_);
    const Checkpoint checkpoint = Checkpoint::of(destination_.properties(), spec_.topic);
    const auto ahead = std::ranges::stable_partition(
        rejects, [&](const Reject& reject) { return has_passed(checkpoint, reject.passed); });
    std::vector<Reject> left(ahead.begin(), ahead.end());
    rejects.erase(ahead.begin(), ahead.end());
    counts_.ahead += std::ssize(left);
    if (rejects.empty()) return left;

    const std::string last_replay = destination_.table()->metadata().property(last_replay_property);
    drop_those_in_table(rejects);
    if (rejects.empty()) return left;
    const auto messages = messages_of(rejects);
    Changes changes = decode_changes(spec_, {}, messages, *call_);
    if (spec_.columns) {
      apply_declared_types(changes, *spec_.columns, *call_);
    } else {
      keep_decimals_exact(changes, messages, *destination_.table()->metadata().schema().columns);
    }
    Destination::Written written = destination_.write(changes, "", *call_);
    if (written.rows > 0) commit(written, rejects, last_replay);
    for (const auto& [number, reason] : changes.rejections) {
      Reject& reject = left.emplace_back(rejects[number]);
      if (std::exchange(reject.reason, reason) != reason) changed_ = true;
    }
    counts_.rejected += std::ssize(changes.rejections);
    return left;
  }

  void drop_those_in_table(std::vector<Reject>& rejects) {
    const std::vector<bool> found = already_in(*destination_.table(), spec_.topic,
                                               messages_of(rejects), spec_.decode.naming, *call_);
    auto is_found = found.begin();
    const auto dropped = std::erase_if(rejects, [&](const Reject&) -> bool { return *is_found++; });
    counts_.found += static_cast<std::int64_t>(dropped);
    if (dropped > 0) changed_ = true;
  }

  void commit(Destination::Written& written, std::span<const Reject> rejects,
              const std::string& last_replay) {
    const auto fence = [&](const lake::Metadata& table, lake::Update& update) {
      const Checkpoint now = Checkpoint::of(table.properties, spec_.topic);
      if (table.property(last_replay_property) != last_replay ||
          !std::ranges::all_of(rejects,
                               [&](const Reject& it) { return has_passed(now, it.passed); })) {
        throw Error(ErrorCode::commit_conflict,
                    "the table was replayed into, or rewound, at the same time. Run it again.");
      }
      update.set_properties[std::string(last_replay_property)] = lake::new_uuid();
    };
    destination_.commit(written, fence, *call_);
    counts_.landed += written.rows;
    changed_ = true;
  }

  static std::vector<Message> messages_of(std::span<const Reject> rejects) {
    std::vector<Message> messages;
    for (const Reject& reject : rejects) messages.push_back(reject.message);
    return messages;
  }

  Call* call_;
  PipelineSpec spec_;
  Destination destination_;
  lake::Table rejects_;
  Replayed counts_;
  /// Of the file at hand.
  bool changed_ = false;
};

}  // namespace

Replayed replay(const lake::Lake& lake, const lake::TableName& table, const DecodeOptions& decode,
                Call& call) {
  return Replay(lake, table, decode, call).run();
}

}  // namespace streammill::land
