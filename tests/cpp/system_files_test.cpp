#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "backup/archive.h"
#include "base/bytes.h"
#include "base/usable_memory.h"
#include "jobs/files.h"

namespace streammill {
namespace {

void put(const std::filesystem::path& file, const std::string& text) {
  create_directories(file.parent_path());
  std::ofstream(file) << text;
}

TEST(UsableMemory, is_the_least_limit_of_the_cgroup_and_those_above_it) {
  const jobs::ScratchFolder root;
  const std::filesystem::path top = root.path() / "sys/fs/cgroup";
  put(root.path() / "proc/self/cgroup", "5:cpu:/other\n4:blkio,memory:/old\n0::/a.slice/b:c\n");
  put(top / "a.slice/b:c/memory.max", "max\n");
  put(top / "a.slice/memory.max", "3000\n");
  put(top / "other/memory.max", "1\n");
  EXPECT_EQ(usable_memory(root.path()), 3000);
  put(top / "a.slice/b:c/memory.max", "2000\n");
  EXPECT_EQ(usable_memory(root.path()), 2000);
  put(top / "memory/old/memory.limit_in_bytes", "1000\n");
  EXPECT_EQ(usable_memory(root.path()), 1000);
}

TEST(Backup, takes_a_file_that_is_being_written_afresh) {
  const jobs::ScratchFolder folder;
  const std::filesystem::path file = folder.path() / "state";
  put(file, "");
  const std::jthread job([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) put(file, std::string(64 * kibibyte, 'x'));
  });
  const Descriptor sink(open("/dev/null", O_WRONLY | O_CLOEXEC));
  Call call;
  backup::ArchiveWriter archive(sink.number(), "backup.tar", call);
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(archive.add_file(std::to_string(i), file));
}

}  // namespace
}  // namespace streammill
