#include "jobs/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/backoff.h"
#include "base/error.h"
#include "base/file_lock.h"
#include "base/text.h"

namespace streammill::jobs {
namespace {

/// Longer than any child is given to stop.
constexpr Duration unlock_patience = std::chrono::seconds(20);

}  // namespace

void fail_to(std::string_view verb, const std::filesystem::path& file) {
  const std::string cause = lower_case(std::generic_category().message(errno));
  throw Error(ErrorCode::io, fmt("cannot {} {}: {}.", verb, in_quotes(file.native()), cause));
}

void make_private_folder(const std::filesystem::path& folder) {
  if (!exists(folder.parent_path())) make_private_folder(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail_to("create", folder);
}

TimePoint time_written(const std::filesystem::path& file) {
  return std::chrono::floor<Duration>(std::chrono::file_clock::to_sys(last_write_time(file)));
}

bool is_named(const Descriptor& file, const std::filesystem::path& name) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.number(), &opened) == 0 && stat(name.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

std::filesystem::path lock_file(const std::filesystem::path& folder) { return folder / "lock"; }

std::optional<Descriptor> try_lock(const std::filesystem::path& folder) {
  make_private_folder(folder);
  Descriptor file(open(lock_file(folder).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) fail_to("open", lock_file(folder));
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file.number(), F_OFD_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) fail_to("lock", lock_file(folder));
  return std::nullopt;
}

bool is_locked(const std::filesystem::path& folder) { return is_file_locked(lock_file(folder)); }

bool await_unlocked(const std::filesystem::path& folder, Call& call) {
  const Duration end = call.elapsed() + unlock_patience;
  while (is_locked(folder)) {
    if (call.elapsed() > end || call.expired()) return false;
    pause(Call::wait_slice, call);
  }
  return true;
}

void discard_once_unlocked(const std::filesystem::path& folder, Call& call) {
  if (!await_unlocked(folder, call)) {
    throw Error(ErrorCode::timeout,
                fmt("it is removed, but its process has not stopped. See `streammill status`, and "
                    "delete {} once it has.",
                    in_quotes(folder.native())));
  }
  discard(folder);
}

ScratchFolder::ScratchFolder() {
  std::string pattern = absolute(std::filesystem::temp_directory_path() / "streammill-XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) fail_to("create", pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() { discard(path_); }

void discard(const std::filesystem::path& path) {
  std::error_code ignored;
  remove_all(path, ignored);
}

}  // namespace streammill::jobs
