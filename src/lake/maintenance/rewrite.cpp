#include "lake/maintenance/rewrite.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arrow_status.h"
#include "base/workers.h"
#include "lake/data_files.h"

namespace streammill::lake {
namespace {

constexpr auto no_limit = std::numeric_limits<std::int64_t>::max();

}  // namespace

bool is_keyed(const Metadata& table) {
  const std::string cdc = table.property(property::cdc);
  return cdc == "upsert" || cdc == "debezium";
}

Rewrite::Rewrite(Table table, std::vector<Run> runs, Schema written, Change change)
    : table_(std::move(table)),
      runs_(std::move(runs)),
      written_(std::move(written)),
      change_(std::move(change)) {}

Rewrite::~Rewrite() { discard(table_, result_.added); }

bool Rewrite::advance(Effort& effort, Call& call) {
  Encoding encoding;
  while (run_ < runs_.size()) {
    call.check();
    if (input_ == runs_[run_].size()) {
      finish(encoding, call);
      close_file(call);
      ++run_;
      input_ = 0;
      continue;
    }
    if (effort.is_spent()) {
      finish(encoding, call);
      return false;
    }
    if (!reader_) {
      reader_.emplace(table_, runs_[run_][input_], base().schema().columns, call);
      effort.spend(Effort::file_rows);
    }
    if (const Batch rows = reader_->next(call).batch) {
      effort.spend(rows->num_rows());
      write(change_ ? change_(rows) : rows, encoding, call);
    } else {
      reader_.reset();
      ++input_;
    }
  }
  return true;
}

Commit Rewrite::hand_over() {
  for (const Run& run : runs_) {
    for (const FileTask& input : run) result_.removed.insert(input.data->file.path);
  }
  result_.base_schema_id = base().current_schema_id;
  return std::exchange(result_, {});
}

void Rewrite::write(const Batch& rows, Encoding& encoding, Call& call) {
  for (std::int64_t done = 0; done < rows->num_rows();) {
    finish(encoding, call);
    if (!writer_) open_file();
    const Batch part = rows->Slice(done, std::min(rows->num_rows(), most_rows() - writer_->rows()));
    done += part->num_rows();
    encoding = meanwhile(part->num_rows(), [this, part] {
      Call to_the_end;
      writer_->append(*unwrap(arrow::Table::FromRecordBatches({part})), to_the_end);
    });
  }
}

void Rewrite::finish(Encoding& encoding, Call& call) {
  if (!encoding.valid()) return;
  encoding.get();
  if (writer_->rows() == most_rows() || writer_->bytes() >= most_bytes_) close_file(call);
}

std::int64_t Rewrite::most_rows() const { return is_keyed(base()) ? keyed_file_rows : no_limit; }

void Rewrite::open_file() {
  const Run& run = runs_[run_];
  writer_.emplace(table_, written_, run.front().data->file.partition);
  std::int64_t input_bytes = 0;
  for (const FileTask& input : run) input_bytes += input.data->file.bytes;
  // A merge that was planned to fit gives one file, or its pieces might be merged for ever.
  const std::int64_t target = target_file_bytes(base());
  most_bytes_ = input_bytes > target ? target : no_limit;
}

void Rewrite::close_file(Call& call) {
  if (!writer_) return;
  const DataFile& file = result_.added.emplace_back(writer_->finish(call));
  writer_.reset();
  // The file takes its inputs' place in the table's order. A keyed table has no order to keep, and
  // a new sequence number spares its readers every older delete file.
  if (!is_keyed(base())) result_.data_sequences[file.path] = runs_[run_].back().data->sequence;
}

}  // namespace streammill::lake
