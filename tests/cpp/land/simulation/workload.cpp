#include "land/simulation/workload.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <iterator>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "lake/scan.h"

namespace streammill::land::simulation {
namespace {

/// The rows whose number is a multiple of `step`, or null if there are none.
std::shared_ptr<arrow::Table> multiples(const std::shared_ptr<arrow::Table>& rows, int step) {
  const auto batch = unwrap(rows->CombineChunksToBatch());
  const arrow::Int64Array numbers(batch->GetColumnByName("n")->data());
  arrow::RecordBatchVector kept;
  for (std::int64_t row = 0; row < numbers.length(); ++row) {
    if (numbers.Value(row) % step == 0) kept.push_back(batch->Slice(row, 1));
  }
  return kept.empty() ? nullptr : unwrap(arrow::Table::FromRecordBatches(kept));
}

/// Each row as the text of those columns, sorted.
std::vector<std::string> rows_of(const lake::Lake& lake, const std::string& name,
                                 const std::vector<std::string>& columns) {
  Call call;
  std::vector<std::string> rows;
  auto table = lake::Table::find(lake, lake::TableName::parse(name), call);
  if (!table) return rows;
  for (const auto& task : plan_scan(*table, table->metadata().head(), nullptr, call)) {
    lake::FileReader reader(*table, task, table->metadata().schema().columns, call);
    while (const auto batch = reader.next(call).batch) {
      for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
        Bytes text = Bytes::unlimited();
        for (const std::string& column : columns) {
          if (text.size() > 0) text.append(" ");
          JsonEncoder::of_column(*batch->schema()->GetFieldByName(column),
                                 batch->GetColumnByName(column))
              ->append_text(row, text);
        }
        // A column that was widened spells its whole numbers so.
        rows.emplace_back(text.view().substr(0, text.view().find(".0")));
      }
    }
  }
  std::ranges::sort(rows);
  return rows;
}

std::string only_in(const std::vector<std::string>& left, const std::vector<std::string>& right) {
  std::vector<std::string> extra;
  std::ranges::set_difference(left, right, std::back_inserter(extra));
  return join(extra, "; ");
}

}  // namespace

PipelineSpec Workload::spec() const {
  PipelineSpec spec{.topic = "events", .tables = {lake::TableName::parse("all")}};
  if (kind_ == Kind::keyed) {
    spec.cdc = Cdc::upsert;
    spec.primary_key = {"id"};
  } else if (kind_ == Kind::several_outputs) {
    spec.tables.push_back(lake::TableName::parse("fifths"));
    spec.tables.push_back(lake::TableName::parse("halves"));
    spec.function = [](const std::shared_ptr<arrow::Table>& rows) {
      return std::vector{rows, multiples(rows, 5), multiples(rows, 2)};
    };
  }
  return spec;
}

void Workload::produce() {
  const std::int64_t number = produced_++;
  const std::int64_t id = kind_ == Kind::keyed ? world_->below(12) : number;
  const std::size_t partition = static_cast<std::size_t>(id) % world_->partitions.size();
  std::vector<Record>& log = world_->partitions[partition];
  const int chance = world_->below(100);
  Record record{.key = std::to_string(id)};
  if (chance < 6) {
    record.is_marker = true;
  } else if (chance < 12) {
    record.value = "{not json";
    rejects_.push_back(fmt("{} {}", partition, log.size()));
  } else if (chance < 30 && kind_ == Kind::keyed) {
    rows_.erase(id);
  } else {
    const std::string amount = chance == 99 ? "2.5" : std::to_string(chance);
    record.value = fmt(R"({{"id":{},"n":{},"amount":{}{}}})", id, number, amount,
                       chance > 95 ? fmt(R"(,"more":{{"f{}":true}})", number) : "");
    rows_[id] = fmt("{} {}", number, amount);
  }
  log.push_back(std::move(record));
}

std::map<std::string, Workload::Rows> Workload::expected() const {
  std::map<std::string, Rows> tables{
      {"all", {}}, {"fifths", {}}, {"halves", {}}, {"all_rejected", rejects_}};
  for (const auto& [id, row] : rows_) {
    tables["all"].push_back(row);
    if (kind_ == Kind::several_outputs && id % 5 == 0) tables["fifths"].push_back(row);
    if (kind_ == Kind::several_outputs && id % 2 == 0) tables["halves"].push_back(row);
  }
  return tables;
}

std::string Workload::difference() const {
  for (auto& [name, wanted] : expected()) {
    std::ranges::sort(wanted);
    const Rows found =
        rows_of(world_->shared.lake, name,
                name == "all_rejected" ? Rows{"_sm_partition", "_sm_offset"} : Rows{"n", "amount"});
    if (found == wanted) continue;
    return fmt("{} has lost [{}] and has too many of [{}]", name, only_in(wanted, found),
               only_in(found, wanted));
  }
  return "";
}

}  // namespace streammill::land::simulation
