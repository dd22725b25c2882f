#include "land/keyed/key_index.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <unordered_map>
#include <vector>

namespace streammill::land {
namespace {

constexpr std::size_t fixed_bytes = 32 * 1024;

TEST(KeyIndex, agrees_with_a_map) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    std::mt19937_64 chance(seed);
    // Few shards, so that runs are long and wrap around.
    std::vector<KeyHash> keys(500);
    for (KeyHash& key : keys) key = {.high = chance() % 3, .low = chance()};
    KeyIndex index;
    std::unordered_map<KeyHash, std::optional<RowPlace>, KeyHash::Hasher> model;

    for (std::uint32_t step = 0; step < 20'000; ++step) {
      const KeyHash& key = keys[chance() % keys.size()];
      const bool is_filling = step / 2500 % 2 == 0;
      ASSERT_EQ(index.find(key), model[key]);
      if (chance() % 20 < (is_filling ? 18U : 1U)) {
        const RowPlace place{.file = step, .row = step + 1};
        ASSERT_EQ(index.put(key, place), std::exchange(model[key], place));
      } else {
        ASSERT_EQ(index.erase(key), std::exchange(model[key], std::nullopt));
      }
    }
    EXPECT_EQ(index.size(), std::ranges::count_if(
                                model, [](const auto& each) { return each.second.has_value(); }));
  }
}

TEST(KeyIndex, takes_at_most_64_bytes_a_key_and_grows_a_little_at_a_time) {
  constexpr std::size_t total = 300'000;
  std::vector<KeyHash> keys(total);
  std::mt19937_64 chance(keys.size());
  for (KeyHash& key : keys) key = {.high = chance(), .low = chance()};
  KeyIndex index;

  std::size_t bytes_before = 0;
  for (std::size_t count = 1; count <= keys.size(); ++count) {
    index.put(keys[count - 1], {});
    if (count % 500 != 0) continue;
    ASSERT_LE(index.bytes(), (64 * count) + fixed_bytes);
    if (count > 100'000) {
      ASSERT_LT(index.bytes(), bytes_before + (bytes_before / 25));
    }
    bytes_before = index.bytes();
  }
  for (std::size_t count = keys.size(); count-- > 0;) {
    ASSERT_TRUE(index.erase(keys[count]));
    if (count % 500 == 0) {
      ASSERT_LE(index.bytes(), (64 * count) + fixed_bytes);
    }
  }
}

}  // namespace
}  // namespace streammill::land
