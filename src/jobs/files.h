#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "base/call.h"
#include "base/descriptor.h"

namespace streammill::jobs {

/// Throws an io Error: "cannot VERB 'FILE'", then what errno says.
[[noreturn]] void fail_to(std::string_view verb, const std::filesystem::path& file);

/// Makes a folder, and any above it that are missing, for their owner alone.
void make_private_folder(const std::filesystem::path& folder);

TimePoint time_written(const std::filesystem::path& file);

/// Whether `name` still leads to the open file.
[[nodiscard]] bool is_named(const Descriptor& file, const std::filesystem::path& name);

/// Takes the lock of a folder, or gives nothing if it is held. It lasts until every process that
/// has the descriptor has closed it or died.
std::optional<Descriptor> try_lock(const std::filesystem::path& folder);

/// Never takes the lock, so looking cannot make try_lock fail.
[[nodiscard]] bool is_locked(const std::filesystem::path& folder);

/// Waits until whatever runs from a folder has been stopped. False if it has not after a while.
bool await_unlocked(const std::filesystem::path& folder, Call& call);

/// Removes a folder after that wait. Throws timeout if something still runs from it.
void discard_once_unlocked(const std::filesystem::path& folder, Call& call);

std::filesystem::path lock_file(const std::filesystem::path& folder);

/// A private folder that goes with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ScratchFolder(ScratchFolder&&) = delete;
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Removes what it can of a file or folder. What stays costs only space.
void discard(const std::filesystem::path& path);

}  // namespace streammill::jobs
