#pragma once

#include <unistd.h>

#include <memory>
#include <optional>
#include <string>

#include "broker/follower.h"
#include "read/read.h"

namespace streammill {

/// A topic's messages as they arrive, as tables that each have types of their own. Not
/// thread-safe.
class FollowStream {
 public:
  /// It starts at `position`, or else at the end or the earliest message, as the selection says.
  /// `broker` must outlive the stream.
  FollowStream(Broker& broker, ReadOptions options, const std::optional<std::string>& position,
               Call& call);
  FollowStream(const FollowStream&) = delete;
  FollowStream& operator=(const FollowStream&) = delete;
  FollowStream(FollowStream&&) = delete;
  FollowStream& operator=(FollowStream&&) = delete;
  ~FollowStream();

  /// Returns as soon as there are rows, or with none after `wait` or a gap. After an Error, the
  /// next call goes on without loss.
  std::shared_ptr<arrow::Table> next(Duration wait, Call& call);

  /// The rows of the last next() have reached the user. Until then it gives them again.
  void accept();

  /// What the user has not yet been told about gaps and rows, or empty.
  std::string take_warning();

  /// After the rows accepted so far.
  [[nodiscard]] std::string position() const { return given_.text(); }
  /// "intact", "unknown" or "lost": the worst since it started.
  [[nodiscard]] std::string_view gap() const;
  [[nodiscard]] bool ended() const { return held_.empty() && follower_->ended(); }

 private:
  void note_gaps();

  pid_t process_ = getpid();
  ReadOptions options_;
  Budget budget_;
  std::unique_ptr<Follower> follower_;
  Bookmark given_;
  /// Fetched, but not yet accepted.
  std::vector<MessageBatch> held_;
  Continuity::State worst_ = Continuity::State::intact;
  std::vector<std::string> warnings_;
};

}  // namespace streammill
