#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "jobs/files.h"
#include "jobs/log.h"

namespace streammill::jobs {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::vector<std::string> texts(LogReader& reader) {
  std::vector<std::string> found;
  for (const LogLine& line : reader.read()) found.push_back(line.text);
  return found;
}

TEST(Log, pieces_become_whole_lines_that_cannot_drive_a_terminal) {
  const ScratchFolder scratch;
  LogReader reader(scratch.path() / "log");
  EXPECT_THAT(texts(reader), IsEmpty());
  LogWriter writer(scratch.path() / "log");
  writer.write("one\r\n\ntw");
  EXPECT_THAT(texts(reader), ElementsAre("one", ""));
  writer.write("o\t\x1b[2J\xff");
  writer.note("ended");
  EXPECT_THAT(texts(reader), ElementsAre("two\t\\x1b[2J\\xff", "ended"));
  writer.write(std::string(40 * kibibyte, 'x') + "\n");
  EXPECT_THAT(texts(reader), ElementsAre(SizeIs(16'384), SizeIs(16'384), SizeIs(8'192)));
}

TEST(Log, a_follower_misses_nothing_across_rotations_and_a_latecomer_is_told) {
  const ScratchFolder scratch;
  const std::filesystem::path file = scratch.path() / "log";
  LogWriter writer(file, 200);
  LogReader follower(file);
  for (int number = 0; number < 100; ++number) {
    writer.write(std::to_string(number) + "\n");
    ASSERT_THAT(texts(follower), ElementsAre(std::to_string(number)));
  }
  EXPECT_LT(file_size(file) + std::filesystem::file_size(file.native() + ".1"), 500);

  for (int number = 100; number < 200; ++number) writer.write(std::to_string(number) + "\n");
  EXPECT_THAT(texts(follower), Contains(HasSubstr("dropped")).Times(1));
  LogReader latecomer(file);
  const std::vector<std::string> lines = texts(latecomer);
  EXPECT_THAT(lines.front(), HasSubstr("dropped"));
  EXPECT_EQ(lines.back(), "199");
  EXPECT_EQ(std::stoi(lines.at(1)), 201 - std::ssize(lines));
}

}  // namespace
}  // namespace streammill::jobs
