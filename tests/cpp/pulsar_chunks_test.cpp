#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "broker/pulsar/chunk_joiner.h"
#include "broker/pulsar/wire.h"

namespace streammill::pulsar {
namespace {

using testing::ElementsAre;

struct Sent {
  std::int64_t chunk = 0;
  std::string_view payload;
};

/// The messages that come of chunks with one uuid, at three to a message.
std::vector<std::string> joined(std::initializer_list<Sent> chunks) {
  const PulsarOptions options{.access = [] { return PulsarAccess{}; }};
  Session session(options);
  const Topic topic;
  Explorer explorer(session, topic);
  ChunkJoiner joiner(0);
  Call call;
  std::vector<std::string> messages;
  Place place;
  for (const auto& [chunk, payload] : chunks) {
    std::string bytes;
    put_sized(bytes, Fields().bytes(26, "producer-0").number(27, 3).number(29, chunk).view());
    place = place.next_entry();
    if (auto message = joiner.add(Entry(place, bytes.append(payload)), explorer, call)) {
      messages.push_back(std::move(*message));
    }
  }
  return messages;
}

TEST(PulsarChunks, those_sent_twice_count_once) {
  EXPECT_THAT(joined({{0, "a"}, {1, "b"}, {1, "b"}, {2, "c"}}), ElementsAre("abc"));
  EXPECT_THAT(joined({{0, "a"}, {1, "b"}, {0, "a"}, {1, "b"}, {2, "c"}}), ElementsAre("abc"));
}

TEST(PulsarChunks, an_unfinished_message_leaves_nothing_in_the_next_of_its_uuid) {
  EXPECT_THAT(joined({{0, "a"}, {1, "b"}, {0, "x"}, {1, "y"}, {2, "z"}}), ElementsAre("xyz"));
}

}  // namespace
}  // namespace streammill::pulsar
