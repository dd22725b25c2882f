#include "land/outputs.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>

#include "base/text.h"
#include "broker/position_order.h"
#include "lake/fitting/frame.h"
#include "land/lateness.h"
#include "land/row_decoder.h"
#include "land/rows.h"

namespace streammill::land {
namespace {

constexpr std::size_t large_batch = 1000;

/// Makes `furthest` at least as far as `other` in each partition.
void include(Checkpoint& furthest, const Checkpoint& other) {
  if (other.empty()) return;
  if (furthest.empty() || !furthest.bookmark.may_be_in(other.bookmark.identity)) {
    if (furthest.empty() || other.time > furthest.time) furthest = other;
    return;
  }
  advance(furthest.bookmark.positions, other.bookmark.positions);
}

bool is_level(const Bookmark& left, const Bookmark& right) {
  return left.may_be_in(right.identity) && left.positions == right.positions;
}

/// A function's rows have no messages, so they are numbered in its result.
Changes changes_of(const std::shared_ptr<arrow::Table>& rows) {
  if (!rows) return {};
  arrow::RecordBatchVector batches;
  try {
    batches = lake::fitting::batches_of(*rows);
  } catch (const Error& error) {
    throw FunctionFailed(fmt("what the function returns cannot be stored: {}", error.what()));
  }
  Changes changes;
  MessageNumber next = 0;
  for (auto& batch : batches) {
    std::vector<MessageNumber> numbers(static_cast<std::size_t>(batch->num_rows()));
    for (MessageNumber& number : numbers) number = next++;
    changes.groups.push_back({.rows = std::move(batch), .messages = std::move(numbers)});
  }
  return changes;
}

std::string first_of(const Batch& batch, const Rejections& rejections, const Naming& naming) {
  const auto& [number, reason] = *rejections.begin();
  const Message& message = batch.messages()[number];
  return fmt("partition {}, offset {}: {}", naming.partition_name(message.partition),
             message.offset_text(),
             reason.ends_with('.') ? reason.substr(0, reason.size() - 1) : reason);
}

}  // namespace

Outputs::Outputs(const lake::Lake& lake, const lake::Lake& real, const PipelineSpec& spec,
                 Meter& meter)
    : spec_(&spec), meter_(&meter), clock_(lake.clock), rejects_(real, spec) {
  for (const lake::TableName& name : spec.tables) {
    outputs_.push_back({.destination = Destination(lake, name, spec)});
  }
}

Checkpoint Outputs::stored(const Output& output) const {
  return Checkpoint::of(output.destination.properties(), spec_->topic);
}

void Outputs::refresh(Call& call) {
  for (Output& output : outputs_) output.destination.refresh(call);
}

Outputs::Plan Outputs::plan(Call& call) {
  refresh(call);
  // A dataset is mended in its class, of which a replay would otherwise not hear.
  if (spec_->columns) rejects_.renew_settings(call);
  Checkpoint furthest{.bookmark = {.topic = spec_->topic}};
  for (Output& output : outputs_) {
    output.start = stored(output).only(spec_->partitions);
    include(furthest, output.start);
  }
  // A table without a checkpoint starts where its siblings are.
  const auto behind = std::ranges::find_if(outputs_, [&](const Output& output) {
    return !output.start.empty() && !is_level(output.start.bookmark, furthest.bookmark);
  });
  const bool catches_up = behind != outputs_.end();
  reached_ = catches_up ? behind->start : furthest;
  has_landed_ = is_uneven_ = false;
  for (Output& output : outputs_) {
    output.is_chosen = !catches_up || is_level(output.start.bookmark, reached_.bookmark);
  }
  return {.from = reached_, .to = catches_up ? std::optional(furthest.bookmark) : std::nullopt};
}

void Outputs::begin_at(const Bookmark& bookmark) {
  if (!reached_.bookmark.may_be_in(bookmark.identity)) reached_ = {};
  reached_.bookmark = bookmark;
}

bool Outputs::are_at(const Bookmark& bookmark) const {
  if (has_landed_) return is_level(reached_.bookmark, bookmark);
  return std::ranges::all_of(outputs_, [&](const Output& output) {
    return !output.is_chosen || is_level(output.start.bookmark, bookmark);
  });
}

const lake::Metadata* Outputs::first_table() {
  const lake::Table* table = outputs_.front().destination.table();
  return table != nullptr ? &table->metadata() : nullptr;
}

Changes Outputs::decode(const Batch& batch, Watermarks& watermarks, Call& call) {
  const std::vector<std::string> key =
      spec_->is_keyed() ? outputs_.front().destination.key() : std::vector<std::string>();
  if (batch.messages().empty()) return {.key = key};
  Changes changes = decode_changes(*spec_, key, batch.messages(), call);
  for (const std::string& warning : changes.warnings) meter_->warn(warning);
  if (spec_->columns) {
    apply_declared_types(changes, *spec_->columns, call);
  } else if (!spec_->function && spec_->cdc != Cdc::debezium && first_table() != nullptr) {
    keep_decimals_exact(changes, batch.messages(), *first_table()->schema().columns);
  }
  if (spec_->is_keyed()) {
    reject_keyless(changes);
  } else {
    changes.key.clear();
  }
  reject_late(changes, *spec_, batch.messages(), watermarks);
  return changes;
}

std::vector<Changes> Outputs::for_each_table(Changes& decoded) const {
  std::vector<Changes> changes(outputs_.size());
  if (!spec_->function) {
    changes.front() = std::move(decoded);
    return changes;
  }
  const auto rows = rows_to_put(std::exchange(decoded.groups, {}));
  if (rows.empty()) return changes;
  const auto results = spec_->function(as_table(rows.front()->schema(), rows));
  if (results.size() != outputs_.size()) {
    throw FunctionFailed(fmt("the function gave {} for {}. Return one, or None, for each.",
                             counted(std::ssize(results), "result"),
                             counted(std::ssize(outputs_), "table")));
  }
  std::ranges::transform(results, changes.begin(), changes_of);
  return changes;
}

void Outputs::check_reject_share(const Batch& batch, const Rejections& rejections) const {
  const std::size_t messages = batch.messages().size();
  if (messages < large_batch || static_cast<double>(rejections.size()) <=
                                    spec_->max_reject_share * static_cast<double>(messages)) {
    return;
  }
  throw Error(ErrorCode::pipeline_stopped,
              fmt("{} of {} cannot land, so none of them was committed. The first is at {}. Check "
                  "the format, the schema and the key, or keep them all as rejects with "
                  "max_reject_share=1 (--max-reject-share 1).",
                  with_commas(std::ssize(rejections)),
                  counted(static_cast<std::int64_t>(messages), "message"),
                  first_of(batch, rejections, spec_->decode.naming)));
}

void Outputs::create_tables(std::span<const Changes> changes, Call& call) {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Output& output = outputs_[i];
    if (!output.is_chosen) continue;
    if (outputs_.size() == 1 || !output.start.empty()) {
      output.destination.create(changes[i], {}, call);
      continue;
    }
    // Before any sibling commits, or a crash after that would make this table seem new.
    Checkpoint start = reached_;
    start.time = clock_->now();
    if (output.destination.table() != nullptr) {
      Destination::Written nothing = output.destination.nothing();
      commit(output, nothing, start, call);
    } else if (output.destination.create(
                   changes[i], {{Checkpoint::property_for(spec_->topic), start.text()}}, call)) {
      output.start = start;
    }
  }
}

void Outputs::commit(Output& output, Destination::Written& written, Checkpoint end, Call& call) {
  Checkpoint next;
  const auto fence = [&](const lake::Metadata& table, lake::Update& update) {
    next = Checkpoint::of(table.properties, spec_->topic)
               .advanced(spec_->partitions, output.start, end);
    update.set_properties[Checkpoint::property_for(spec_->topic)] = next.text();
  };
  output.destination.commit(written, fence, call);
  output.start = next.only(spec_->partitions);
}

void Outputs::land(const Batch& batch, Call& call) {
  Checkpoint end{.bookmark = batch.end, .watermarks = reached_.watermarks, .memo = reached_.memo};
  refresh(call);
  for (const Output& output : outputs_) {
    // Each attempt checks again. This spares a stale worker the work.
    if (output.is_chosen)
      std::ignore = stored(output).advanced(spec_->partitions, output.start, end);
  }
  Changes decoded = decode(batch, end.watermarks, call);
  check_reject_share(batch, decoded.rejections);
  std::vector<Changes> changes = for_each_table(decoded);
  const Rejections& rejections = spec_->function ? decoded.rejections : changes.front().rejections;
  create_tables(changes, call);

  std::vector<std::pair<Output*, Destination::Written>> writes;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Destination& destination = outputs_[i].destination;
    if (!outputs_[i].is_chosen || destination.table() == nullptr) continue;
    writes.emplace_back(&outputs_[i], destination.write(changes[i], end.memo, call));
    if (spec_->function && !changes[i].rejections.empty()) {
      throw FunctionFailed(fmt("{} cannot take the function's rows: {}",
                               in_quotes(destination.name().text()),
                               changes[i].rejections.begin()->second));
    }
  }
  changes.front().groups.clear();
  check_reject_share(batch, rejections);
  rejects_.keep(batch, rejections, call);

  Status& status = meter_->status();
  end.time = clock_->now();
  for (auto& [output, written] : writes) {
    end.memo = written.memo;
    commit(*output, written, end, call);
    is_uneven_ = true;
    status.rows += written.rows;
    status.rescued += written.rescued.rows;
    for (const std::string& warning : written.warnings) meter_->warn(warning);
    if (written.rescued.rows == 0) continue;
    meter_->warn(fmt("{} in {} had a value that does not fit, which is kept in _sm_rescued. The "
                     "first: {}",
                     counted(written.rescued.rows, "row"),
                     in_quotes(output->destination.name().text()), written.rescued.example),
                 "rescued");
  }
  if (!writes.empty()) {
    ++status.commits;
    status.last_commit = end.time;
  }
  reached_ = std::move(end);
  has_landed_ = true;
  is_uneven_ = false;
  tell(batch, rejections);
}

void Outputs::tell(const Batch& batch, const Rejections& rejections) {
  Status& status = meter_->status();
  status.messages += std::ssize(batch.messages());
  status.rejected += std::ssize(rejections);
  if (rejections.empty()) return;
  meter_->warn(fmt("{} could not land, and went to {}. The first is at {}.",
                   counted(std::ssize(rejections), "message"),
                   in_quotes(rejects_name(spec_->tables.front()).text()),
                   first_of(batch, rejections, spec_->decode.naming)),
               "rejected");
}

bool Outputs::maintain(Call& call) {
  bool worked = false;
  for (Output& output : outputs_) {
    lake::Table* table = output.destination.table();
    if (table != nullptr && output.destination.maintenance().step(*table, call)) worked = true;
  }
  lake::Table* rejects = rejects_.table();
  return (rejects != nullptr && rejects_.maintenance().step(*rejects, call)) || worked;
}

void Outputs::finish_maintenance(Call& call) {
  for (Output& output : outputs_) {
    if (lake::Table* table = output.destination.table()) {
      output.destination.maintenance().finish(*table, call);
    }
  }
  if (lake::Table* rejects = rejects_.table()) rejects_.maintenance().finish(*rejects, call);
}

}  // namespace streammill::land
