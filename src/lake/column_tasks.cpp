#include "lake/column_tasks.h"

#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include "base/arrow_status.h"

namespace streammill::lake {

void ColumnTasks::share(Workers* workers, const arrow::Table& rows) {
  workers_ = workers;
  spawned_ = 0;
  column_sizes_.clear();
  if (workers == nullptr) return;
  for (const auto& column : rows.columns()) {
    column_sizes_.push_back(unwrap(arrow::util::ReferencedBufferSize(*column)));
  }
}

arrow::Status ColumnTasks::SpawnReal(arrow::internal::TaskHints,
                                     arrow::internal::FnOnce<void()> task, arrow::StopToken,
                                     StopCallback&&) {
  if (workers_ == nullptr) {
    std::move(task)();
    return arrow::Status::OK();
  }
  {
    const std::scoped_lock lock(mutex_);
    waiting_.emplace(column_sizes_[spawned_++ % column_sizes_.size()], std::move(task));
  }
  workers_->submit(std::packaged_task<void()>([this]() noexcept { run_largest(); }));
  return arrow::Status::OK();
}

/// A batch waits for its slowest column, so that must not be the last to start.
void ColumnTasks::run_largest() {
  std::unique_lock lock(mutex_);
  auto largest = waiting_.extract(waiting_.begin());
  lock.unlock();
  std::move(largest.mapped())();
}

}  // namespace streammill::lake
