#include "lake/local_store.h"

#include <arrow/buffer.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>
#include <utility>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/descriptor.h"
#include "base/process_local.h"
#include "base/text.h"
#include "lake/inventory.h"

namespace streammill::lake {
namespace {

namespace fs = std::filesystem;

/// Read or written between two looks at the call.
constexpr std::size_t step_bytes = 8 * mebibyte;
constexpr std::size_t max_remembered_folders = 4096;

std::string_view remedy_for(int number) {
  switch (number) {
    case ENOSPC:
      return "Free some disk space.";
    case EDQUOT:
      return "Free some disk space, or raise this user's quota.";
    case EFBIG:
      return "Raise the limit on a file's size (ulimit -f).";
    case EIO:
      return "Check the disk and its mount.";
    case EMFILE:
    case ENFILE:
      return "Raise the limit on open files (ulimit -n).";
    default:
      return "Check the path, its permissions and its mount.";
  }
}

[[noreturn]] void fail(std::string_view action, const fs::path& path, int number = errno) {
  throw Error(ErrorCode::storage, fmt("cannot {} '{}' ({}). {}", action, printable(path.native()),
                                      std::generic_category().message(number), remedy_for(number)));
}

fs::path path_of(const std::string& location) {
  if (std::optional<fs::path> path = local_path(location)) return *std::move(path);
  throw Error(ErrorCode::unsupported_table,
              fmt("the table's location '{}' is not an absolute path on this machine. Make the "
                  "table in a warehouse such as file:///data/lake.",
                  printable(location)));
}

/// On failure it is empty, and errno says why.
Descriptor open_file(const fs::path& path, int flags) {
  return Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0666));
}

void sync_folder(const fs::path& folder) {
  const Descriptor opened = open_file(folder, O_RDONLY | O_DIRECTORY);
  if (opened && fsync(opened.number()) == 0) return;
  // Some file systems cannot sync a folder, and one far above may not be ours to read.
  if (errno != EINVAL && errno != EROFS && errno != EACCES) fail("sync", folder);
}

void fill(Descriptor& file, const fs::path& path, std::string_view bytes, Call& call) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.number(), bytes.data(), std::min(bytes.size(), step_bytes));
    if (count < 0 && errno != EINTR) fail("write", path);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    if (!bytes.empty()) call.check();
  }
  // Starts the disk's work now, so that sync() has less to wait for.
  sync_file_range(file.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
  // Network file systems report a failed write only here.
  if (close(file.release()) != 0 && errno != EINTR) fail("write", path);
}

class LocalStore final : public InventoriedStore {
 public:
  explicit LocalStore(fs::path home) : home_(std::move(home)) {}

  void write(const std::string& location, std::string_view bytes, Call& call) override {
    const fs::path path = path_of(location);
    for (int tries = 0;; ++tries) {
      Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
      if (!file) {
        // Another process may remove the folder again, while it is still empty.
        if (errno != ENOENT || tries == 3) fail("write", path);
        make_folder(path.parent_path());
        continue;
      }
      try {
        fill(file, path, bytes, call);
        return;
      } catch (...) {
        unlink(path.c_str());
        throw;
      }
    }
  }

  void sync(std::span<const std::string> locations, Call& call) override {
    std::set<fs::path> folders;
    for (const std::string& location : locations) {
      call.check();
      const fs::path path = path_of(location);
      const Descriptor file = open_file(path, O_RDONLY);
      if (!file && errno == ENOENT) throw MissingFile(location);
      if (!file || fsync(file.number()) != 0) fail("sync", path);
      folders.insert(path.parent_path());
    }
    for (const fs::path& folder : folders) {
      sync_folder(folder);
      sync_ancestors_once(folder);
    }
  }

  std::shared_ptr<arrow::Buffer> read(const std::string& location, std::optional<ByteRange> range,
                                      Call& call) override {
    const fs::path path = path_of(location);
    const Descriptor file = open_file(path, O_RDONLY);
    if (!file && (errno == ENOENT || errno == ENOTDIR)) throw MissingFile(location);
    struct stat status{};
    if (!file || fstat(file.number(), &status) != 0) fail("read", path);
    const auto [offset, size] = range.value_or(ByteRange{.size = status.st_size});
    if (offset < 0 || size < 0 || size > status.st_size - offset) throw ShortFile(location);

    std::shared_ptr<arrow::Buffer> buffer = unwrap(arrow::AllocateBuffer(size));
    for (std::int64_t done = 0; done < size;) {
      if (done > 0) call.check();
      const std::size_t wanted = std::min(static_cast<std::size_t>(size - done), step_bytes);
      const ssize_t count =
          pread(file.number(), buffer->mutable_data() + done, wanted, offset + done);
      if (count == 0) throw ShortFile(location);
      if (count < 0 && errno != EINTR) fail("read", path);
      if (count > 0) done += count;
    }
    return buffer;
  }

  void remove(const std::string& location, Call&) override {
    const fs::path path = path_of(location);
    if (unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR) fail("remove", path);
    const fs::path folder = path.parent_path();
    // Spark keeps a checksum beside each file that it writes.
    unlink((folder / fmt(".{}.crc", path.filename().native())).c_str());
    // A table's last file takes the table's folders with it.
    if (folder.filename() != "data" && folder.filename() != "metadata" &&
        folder.parent_path().filename() != "metadata") {
      return;
    }
    if (rmdir(folder.c_str()) == 0) rmdir(folder.parent_path().c_str());
  }

  std::vector<std::string> list(const std::string& folder, Call& call) override {
    std::vector<std::string> found;
    list_into(found, folder.ends_with('/') ? folder : folder + '/', call);
    std::ranges::sort(found);
    return found;
  }

  std::vector<StoredFile> inventory(const std::string& folder, Call& call) override {
    std::vector<StoredFile> files;
    for (std::string& location : list(folder, call)) {
      call.check();
      const fs::path path = path_of(location);
      if (struct stat status{}; lstat(path.c_str(), &status) == 0) {
        files.push_back({.location = std::move(location),
                         .bytes = status.st_size,
                         .written = TimePoint(std::chrono::seconds(status.st_mtime))});
      } else if (errno != ENOENT) {
        fail("read", path);
      }
    }
    return files;
  }

 private:
  struct Rooted {
    std::mutex mutex;
    std::set<fs::path> folders;
  };

  static void list_into(std::vector<std::string>& found, const std::string& folder, Call& call) {
    const fs::path path = path_of(folder);
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      call.check();
      std::string location = folder + entry->path().filename().native();
      if (std::error_code gone; is_directory(entry->symlink_status(gone))) {
        list_into(found, location + '/', call);
      } else if (!gone) {
        found.push_back(std::move(location));
      }
    }
    if (error && error.value() != ENOENT) fail("list", path, error.value());
  }

  void make_folder(const fs::path& folder) const {
    const mode_t mode = folder == home_ ? 0700 : 0777;
    int result = mkdir(folder.c_str(), mode);
    if (result != 0 && errno == ENOENT && folder.has_relative_path()) {
      make_folder(folder.parent_path());
      result = mkdir(folder.c_str(), mode);
    }
    if (result != 0 && errno != EEXIST) fail("create the folder", folder);
    sync_folder(folder.parent_path());
  }

  /// Whoever made them may have died before it synced them.
  void sync_ancestors_once(const fs::path& folder) {
    Rooted& rooted = rooted_.get();
    const std::scoped_lock lock(rooted.mutex);
    if (rooted.folders.size() > max_remembered_folders) rooted.folders.clear();
    std::set<fs::path> done;
    for (fs::path child = folder; child.has_relative_path() && !rooted.folders.contains(child);
         child = child.parent_path()) {
      sync_folder(child.parent_path());
      done.insert(child);
    }
    rooted.folders.merge(done);
  }

  fs::path home_;
  ProcessLocal<Rooted> rooted_;
};

}  // namespace

std::shared_ptr<FileStore> local_store(fs::path home) {
  return std::make_shared<LocalStore>(std::move(home));
}

std::string local_location(const fs::path& path) {
  // pyiceberg would cut a URL at these, and nobody decodes escapes.
  const bool fits_url = path.native().find_first_of("#?") == std::string::npos;
  return fits_url ? "file://" + path.native() : path.native();
}

std::optional<fs::path> local_path(std::string_view location) {
  for (const std::string_view prefix : {"file://localhost", "file://", "file:"}) {
    if (!location.starts_with(prefix)) continue;
    location.remove_prefix(prefix.size());
    break;
  }
  if (!location.starts_with('/') || location.find('\0') != std::string_view::npos) return {};
  return location;
}

}  // namespace streammill::lake
