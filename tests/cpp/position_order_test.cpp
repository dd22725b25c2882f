#include "broker/position_order.h"

#include <gtest/gtest.h>

#include <vector>

#include "broker/kinesis/place.h"
#include "broker/pulsar/place.h"

namespace streammill {
namespace {

void expect_ascending(const std::vector<Position>& positions) {
  for (std::size_t i = 0; i < positions.size(); ++i) {
    for (std::size_t j = 0; j < positions.size(); ++j) {
      EXPECT_EQ(precedes(positions[i], positions[j]), i < j) << i << " and " << j;
      Positions furthest{{0, positions[i]}};
      advance(furthest, {{0, positions[j]}, {1, positions[j]}});
      EXPECT_EQ(furthest, (Positions{{0, positions[std::max(i, j)]}, {1, positions[j]}}));
    }
  }
}

TEST(PositionOrder, a_shards_times_fall_between_its_records) {
  using kinesis::Place;
  const auto place = [](Place::Kind kind, const char* sequence, std::uint32_t row, int time) {
    return Place{kind, sequence, row, TimePoint(Duration(time))}.position();
  };
  using enum Place::Kind;
  expect_ascending({place(horizon, "", 24, 0), place(instant, "", 168, 10),
                    place(instant, "", 24, 20), place(record, "99", 2, 20),
                    place(record, "99", 10, 20), place(record, "99", Place::past_rows, 20),
                    place(instant, "", 24, 30), place(record, "100", 0, 40),
                    place(finished, "", 0, 0)});
}

TEST(PositionOrder, pulsar_goes_by_ledger_entry_and_batch_index) {
  using pulsar::to_position;
  expect_ascending({to_position({9, 127, 0}), to_position({9, 127, 127}),
                    to_position({9, 127, 128}), to_position({9, 128, 0}), to_position({9, 256, 0}),
                    to_position({128, 0, 0})});
}

}  // namespace
}  // namespace streammill
