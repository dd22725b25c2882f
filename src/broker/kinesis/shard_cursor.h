#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "broker/kinesis/api.h"
#include "broker/kinesis/place.h"

namespace streammill::kinesis {

/// A record, or one of those aggregated in it. The views last for one visit.
struct Row {
  std::string_view sequence;
  std::uint32_t index = 0;
  bool aggregated = false;
  TimePoint arrived;
  std::optional<std::string_view> key;
  std::string_view data;

  [[nodiscard]] Place place() const {
    return {Place::Kind::record, std::string(sequence), index, arrived};
  }
};

/// Walks one shard from a place, a page at a time. Not thread-safe.
class ShardCursor {
 public:
  static constexpr int largest_page = 10'000;

  /// `api` and `stream` must outlive it. It stops at `to`, or at the newest record if that comes
  /// first. Without `to` it follows the shard until that is closed.
  ShardCursor(Api& api, const Stream& stream, const Shard& shard, Place from,
              std::optional<Place> to);

  /// From now on, fetch() throws offset_out_of_range rather than pass over what has expired.
  void guard() { guarded_ = true; }

  /// Visits the rows of the next page, which may have none although more follow.
  void fetch(int most_records, const std::function<void(const Row&)>& visit, Call& call);

  [[nodiscard]] bool done() const { return done_; }
  /// The last page had room to spare and nothing behind it. A busy shard may never give the empty
  /// page that is surer.
  [[nodiscard]] bool seems_caught_up() const { return seems_caught_up_; }
  /// After the rows visited.
  [[nodiscard]] const Place& next() const { return next_; }
  /// When to fetch again, so as to leave the shard's five calls a second to others too.
  [[nodiscard]] std::chrono::steady_clock::time_point due() const { return due_; }

 private:
  struct PageEnd {
    int records = 0;
    bool caught_up = false;
    bool closed = false;
  };

  [[nodiscard]] bool past_retention() const;
  [[nodiscard]] Error overtaken() const;
  void seek(Call& call);
  std::string get_records(int most_records, Call& call);
  PageEnd read_page(std::string& body, const std::function<void(const Row&)>& visit);
  void read_record(Row& row, const std::function<void(const Row&)>& visit);
  void finish(Place at);

  Api* api_;
  const Stream* stream_;
  PartitionId shard_;
  bool shard_closed_;
  Place next_;
  std::optional<Place> to_;
  std::string iterator_;
  bool done_ = false;
  bool guarded_ = false;
  /// The page must begin with the record of `next_`, to show that nothing after it has gone.
  bool proving_ = false;
  bool seems_caught_up_ = false;
  int pages_ = 0;
  std::chrono::steady_clock::time_point due_;
};

/// Visits rows until the cursor is done or `enough()`, which is asked after each page.
void walk(ShardCursor& cursor, int page_records, const std::function<void(const Row&)>& visit,
          const std::function<bool()>& enough, Call& call);

}  // namespace streammill::kinesis
