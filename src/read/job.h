#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "read/chunks.h"
#include "read/cursor.h"
#include "read/filter.h"
#include "read/read.h"
#include "read/scan.h"

namespace streammill {

/// What one call's passes over its topics share.
struct Job {
  /// Throws invalid_argument for options that cannot work, before any broker is asked.
  Job(Broker& its_broker, const ReadOptions& options, Call& its_call);

  Broker* broker;
  Call* call;
  Budget budget;
  ProgressMeter meter;
};

/// How much the order of a pass matters, where every message is wanted newest first.
enum class Order : std::uint8_t {
  /// Sorted in memory, which is quickest.
  held,
  /// Found step by step, in bounded memory.
  streamed,
  any,
};

/// One run over the selected messages, on a reader of its own.
struct Pass {
  std::unique_ptr<Reader> reader;
  Cursor cursor;
  std::optional<Scan> scan;
  std::unique_ptr<Source> source;
};

/// The messages that a selection means, fixed by the first pass so that each later one sees the
/// same. Passes must not outlive it.
class Topic {
 public:
  Topic(Job& job, const ReadOptions& options);

  std::unique_ptr<Pass> open(Order order);

  /// What decoding every selected message with `options` finds.
  Findings survey(const DecodeOptions& options, Order order);

  /// What the rows' types must allow for besides the rows themselves.
  [[nodiscard]] Findings searched() const { return filter_ ? filter_->schemas_seen() : Findings(); }

  /// Runs `work`, and again for as long as the filter's types turn out to have been too narrow.
  void with_settled_filter(const std::function<void()>& work);

  /// What moves the group past a finished pass.
  [[nodiscard]] std::optional<GroupCommit> commit_for(const Pass& pass) const;

  /// All that a finished pass must tell the user, `about_rows` included.
  [[nodiscard]] std::string warning(const Pass& pass, std::vector<std::string> about_rows) const;

  [[nodiscard]] const std::string& name() const { return options_.selection.topic; }
  [[nodiscard]] const DecodeOptions& decode_options() const { return options_.decode; }

 private:
  std::unique_ptr<Pass> begin(std::vector<Range>& ranges);
  std::unique_ptr<Source> ordered(Scan& scan, const std::vector<Range>& ranges, Order order) const;
  void survey_for_filter();

  Job* job_;
  ReadOptions options_;
  Positions ends_;
  std::optional<Filter> filter_;
  bool filter_settled_ = false;
  /// The group's positions as found, and as this read goes on from them.
  Positions committed_;
  Positions resume_;
  std::vector<std::string> warnings_;
};

/// Whether an error from a pass under way means that the rest could not be had.
[[nodiscard]] bool cuts_short(const Error& error);

}  // namespace streammill
