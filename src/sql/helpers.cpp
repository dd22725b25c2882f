#include "sql/helpers.h"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace streammill::sql {
namespace {

/// With the caller's. Several queries run at once, and ingestion needs its share.
constexpr unsigned most_threads = 4;

struct Crew {
  Crew() {
    for (int i = 0; i < size; ++i) std::thread([this] { help(); }).detach();
  }

  [[noreturn]] void help() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return work != nullptr; });
      duckdb_task_state taken = work;
      ++busy;
      lock.unlock();
      duck().execute_tasks_state(taken);
      lock.lock();
      --busy;
      changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  duckdb_task_state work = nullptr;
  int busy = 0;
  const int size =
      static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, most_threads)) - 1;
};

Crew& crew() {
  static Crew& only = *std::make_unique<Crew>().release();
  return only;
}

}  // namespace

int Helpers::count() { return crew().size; }

Helpers::Helpers(duckdb_database database) : work_(duck().create_task_state(database)) {
  const std::scoped_lock lock(crew().mutex);
  crew().work = work_;
  crew().changed.notify_all();
}

Helpers::~Helpers() {
  std::unique_lock lock(crew().mutex);
  crew().work = nullptr;
  duck().finish_execution(work_);
  crew().changed.wait(lock, [] { return crew().busy == 0; });
  duck().destroy_task_state(work_);
}

}  // namespace streammill::sql
