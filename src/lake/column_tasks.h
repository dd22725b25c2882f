#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/thread_pool.h>

#include <map>
#include <mutex>
#include <vector>

#include "base/workers.h"

namespace streammill::lake {

/// Runs Parquet's task for each column. Arrow's own pool would not survive a fork.
class ColumnTasks final : public arrow::internal::Executor {
 public:
  int GetCapacity() override { return static_cast<int>(Workers::thread_count()); }

  /// For the batches of `rows`. Without `workers`, tasks run on the caller's thread.
  void share(Workers* workers, const arrow::Table& rows);

 protected:
  arrow::Status SpawnReal(arrow::internal::TaskHints, arrow::internal::FnOnce<void()> task,
                          arrow::StopToken, StopCallback&&) override;

 private:
  void run_largest();

  Workers* workers_ = nullptr;
  /// In bytes. Each batch's tasks come in this order.
  std::vector<std::int64_t> column_sizes_;
  std::size_t spawned_ = 0;

  std::mutex mutex_;
  std::multimap<std::int64_t, arrow::internal::FnOnce<void()>, std::greater<>> waiting_;
};

}  // namespace streammill::lake
