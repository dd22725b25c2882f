#pragma once

#include <memory>
#include <optional>

#include "land/feed.h"
#include "land/lag_group.h"
#include "land/meter.h"
#include "land/outputs.h"
#include "land/stage.h"

namespace streammill::land {

/// Moves a topic into tables, each message once. Not thread-safe.
class Pipeline {
 public:
  /// Rejects go to `real`, and rows to `lake`, which differs in a rebuild. Everything that is
  /// passed by reference but the lakes must outlive it.
  Pipeline(Broker& broker, const lake::Lake& lake, const lake::Lake& real, const PipelineSpec& spec,
           Meter& meter);

  /// Polls, or commits a batch that is due and maintains the tables. Returns false once it is at
  /// the spec's end, or was told to finish and has nothing staged. After an Error, it can go on.
  bool step(Call& call);

  /// Whether it stopped at the spec's end.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  /// Whether it has ever reached the topic.
  [[nodiscard]] bool has_connected() const { return group_.has_value(); }
  /// Whether it is waiting for the broker, which may be broken off at no cost.
  [[nodiscard]] bool is_fetching() const { return is_fetching_; }

 private:
  void begin(Call& call);
  void fetch(Call& call);
  bool drain(Call& call);
  void commit(const Batch& batch, Call& call);
  bool keep_key_changes_whole(const Batch& batch, Call& call);
  void cut_if_stale();
  void maintain(int steps, Call& call);
  void finish(Call& call);
  void restart();
  void show_lag();

  Broker* broker_;
  const PipelineSpec* spec_;
  Meter* meter_;
  std::shared_ptr<Clock> clock_;
  Outputs outputs_;
  Retention retention_;
  std::optional<LagGroup> group_;
  /// The spec's end, which is fixed once.
  Finish finish_;

  /// These two are set together, from the tables' checkpoints.
  std::optional<Feed> feed_;
  std::optional<Stage> stage_;
  /// Set while some tables catch up with the others.
  std::optional<Bookmark> catching_up_to_;
  /// The feed has met a gap, and can give no more.
  bool is_broken_ = false;

  TimePoint last_landed_;
  TimePoint last_refreshed_;
  std::optional<TimePoint> maintenance_failed_;
  bool is_fetching_ = false;
  bool is_complete_ = false;
};

}  // namespace streammill::land
