#include "read/progress.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace streammill {

std::string Progress::line() const {
  if (messages == 0) return fmt("waiting for the broker, {}", format_duration(elapsed));
  const std::int64_t rate = messages * 1000 / std::max<std::int64_t>(elapsed.count(), 1);
  const std::string share = fraction ? fmt("{}%, ", static_cast<int>(*fraction * 100)) : "";
  return fmt("{}, {}{}/s", counted(messages, "message"), share, with_commas(rate));
}

ProgressMeter::ProgressMeter(Call& call, ProgressCallback callback) : call_(&call) {
  call.observe([this, report = std::move(callback), due = Duration(1000)]() mutable {
    if (check_) check_(progress());
    if (!report || call_->elapsed() < due) return;
    due = call_->elapsed() + Duration(200);
    report(progress());
  });
}

Progress ProgressMeter::progress() const {
  Progress progress{.messages = messages_, .elapsed = call_->elapsed()};
  const std::int64_t total = std::min(expected_, most_.value_or(expected_));
  if (estimable_ && total > 0) {
    progress.fraction = std::min(static_cast<double>(messages_) / static_cast<double>(total), 1.0);
  }
  return progress;
}

}  // namespace streammill
