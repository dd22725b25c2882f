#include "backup/archive.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "backup/tar.h"
#include "base/bytes.h"
#include "base/hex.h"
#include "base/text.h"
#include "base/wire.h"
#include "jobs/files.h"

namespace streammill::backup {
namespace {

namespace fs = std::filesystem;
using jobs::fail_to;

constexpr std::string_view root = "streammill-backup/";
constexpr std::string_view sums_entry = "SHA256SUMS";
/// Of each of the two entries that are read into memory.
constexpr std::size_t max_list_bytes = gibibyte;
constexpr unsigned buffer_bytes = 256 * kibibyte;

class Digest {
 public:
  Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!context_ || EVP_DigestInit(context_.get(), EVP_sha256()) != 1) throw std::bad_alloc();
  }

  void add(std::string_view bytes) {
    EVP_DigestUpdate(context_.get(), std::to_address(bytes.begin()), bytes.size());
  }

  std::string finish() {
    std::array<unsigned char, 32> bytes{};
    EVP_DigestFinal(context_.get(), bytes.data(), nullptr);
    return to_hex({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_;
};

/// zlib passes plain files through, so one way serves both kinds.
GzipFile gzip_on(int descriptor, const char* mode, const fs::path& name) {
  const int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  GzipFile file(own < 0 ? nullptr : gzdopen(own, mode), gzclose);
  if (!file) fail_to("open", name);
  gzbuffer(file.get(), buffer_bytes);
  return file;
}

[[noreturn]] void refuse_foreign(const fs::path& file) {
  throw Error(ErrorCode::invalid_config,
              fmt("{} is not a streammill backup, so nothing was restored. Name a file that "
                  "`streammill backup` wrote.",
                  in_quotes(file.native())));
}

void write_whole(const Descriptor& file, const fs::path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to("write", path);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

class Unpacker {
 public:
  Unpacker(const fs::path& file, fs::path folder, Call& call)
      : path_(file),
        folder_(std::move(folder)),
        call_(&call),
        file_(open_backup(file)),
        tar_([this](std::size_t size) { return read(size); }) {}

  ArchiveRead run() {
    try {
      while (const std::optional<TarEntry> entry = tar_.next()) take(*entry);
      // gzip's own checksum is at the very end.
      while (!read(mebibyte).empty()) {
      }
      if (!is_ours_) refuse_foreign(path_);
      check_sums();
    } catch (const Malformed& reason) {
      if (!is_ours_) refuse_foreign(path_);
      refuse_damaged(path_, reason.what());
    }
    return std::move(result_);
  }

 private:
  static GzipFile open_backup(const fs::path& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!file || fstat(file.number(), &status) != 0) fail_to("read", path);
    if (!S_ISREG(status.st_mode)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} is no plain file. Name the backup itself, saving it first if it comes "
                      "from a pipe.",
                      in_quotes(path.native())));
    }
    return gzip_on(file.number(), "rb", path);
  }

  std::string read(std::size_t size) {
    call_->check();
    std::string bytes(size, '\0');
    const int count = gzread(file_.get(), bytes.data(), static_cast<unsigned>(size));
    int fault = Z_OK;
    gzerror(file_.get(), &fault);
    if (fault == Z_ERRNO) fail_to("read", path_);
    if (count < 0) throw Malformed("it will not decompress");
    if (count == 0 && fault == Z_BUF_ERROR) throw Malformed("it is cut short");
    bytes.resize(static_cast<std::size_t>(count));
    return bytes;
  }

  void take(const TarEntry& entry) {
    std::string name = entry.name.substr(entry.name.starts_with("./") ? 2 : 0);
    if (entry.kind == TarEntry::Kind::folder) return;
    is_ours_ = is_ours_ || name.starts_with(root);
    if (!name.starts_with(root) || !is_entry_name(name.erase(0, root.size()))) {
      throw Malformed(fmt("its entry {} would leave the folder", in_quotes(entry.name)));
    }
    if (entry.kind != TarEntry::Kind::file) {
      throw Malformed(fmt("its entry {} is a link or a device", in_quotes(entry.name)));
    }
    if (digests_.contains(name)) throw Malformed(fmt("it has {} twice", in_quotes(name)));
    digests_[name] = unpack(name, entry);
    result_.bytes += entry.size;
  }

  /// Returns its digest.
  std::string unpack(const std::string& name, const TarEntry& entry) {
    std::string* kept = nullptr;
    if (name == sums_entry) kept = &sums_;
    if (name == contents_entry) kept = &result_.contents;
    if (kept != nullptr && entry.size > max_list_bytes) {
      throw Malformed(fmt("its {} is over the limit of {}", name, format_bytes(max_list_bytes)));
    }
    const fs::path path = folder_ / name;
    Descriptor file;
    if (!folder_.empty()) {
      jobs::make_private_folder(path.parent_path());
      file = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             entry.is_executable ? 0700 : 0600));
      if (!file) fail_to("create", path);
    }
    Digest digest;
    for (std::string piece = tar_.read(); !piece.empty(); piece = tar_.read()) {
      digest.add(piece);
      if (kept != nullptr) *kept += piece;
      if (file) write_whole(file, path, piece);
    }
    return digest.finish();
  }

  void check_sums() {
    if (digests_.erase(std::string(sums_entry)) == 0) throw Malformed("it is cut short");
    for (const std::string& line : split(sums_, '\n')) {
      if (line.empty()) continue;
      const std::size_t gap = line.find("  ");
      if (gap == std::string::npos) throw Malformed("its list of checksums is damaged");
      const std::string name = line.substr(gap + 2);
      const auto found = digests_.extract(name);
      if (!found) throw Malformed(fmt("it lacks {}", in_quotes(name)));
      if (found.mapped() != line.substr(0, gap)) {
        throw Malformed(fmt("{} fails its checksum", in_quotes(name)));
      }
    }
    if (digests_.empty()) return;
    throw Malformed(fmt("{} was not in it when it was made", in_quotes(digests_.begin()->first)));
  }

  fs::path path_;
  fs::path folder_;
  Call* call_;
  GzipFile file_;
  TarReader tar_;
  bool is_ours_ = false;
  std::map<std::string, std::string> digests_;
  std::string sums_;
  ArchiveRead result_;
};

/// Fewer only at the file's end.
std::string read_up_to(const Descriptor& opened, std::size_t most, const fs::path& file) {
  std::string bytes(most, '\0');
  std::size_t size = 0;
  while (size < most) {
    const ssize_t count = ::read(opened.number(), &bytes[size], most - size);
    if (count < 0) fail_to("read", file);
    if (count == 0) break;
    size += static_cast<std::size_t>(count);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

bool is_entry_name(std::string_view name) {
  const auto strays = [](const std::string& step) {
    return step.empty() || step == "." || step == "..";
  };
  return !name.empty() && name.find_first_of(std::string_view("\0\n\r", 3)) == std::string::npos &&
         std::ranges::none_of(split(name, '/'), strays);
}

ArchiveWriter::ArchiveWriter(int descriptor, std::string name, Call& call)
    : name_(std::move(name)),
      call_(&call),
      file_(gzip_on(descriptor, name_.ends_with(".gz") || name_.ends_with(".tgz") ? "wb1" : "wbT",
                    name_)) {}

void ArchiveWriter::add(const std::string& name, std::string_view bytes) {
  add_pieces(name, bytes.size(), false, [&](std::size_t most) {
    return std::exchange(bytes, bytes.substr(most)).substr(0, most);
  });
}

bool ArchiveWriter::add_file(const std::string& name, const fs::path& file) {
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!opened && (errno == ENOENT || errno == ENOTDIR)) return false;
  struct stat status{};
  if (!opened || fstat(opened.number(), &status) != 0) fail_to("read", file);
  if (!S_ISREG(status.st_mode)) return false;
  if (has(name)) return true;
  // The size goes first, so a file that a job may be writing afresh is read before it is told.
  constexpr std::uint64_t most_read_ahead = 16 * mebibyte;
  auto size = static_cast<std::uint64_t>(status.st_size);
  const std::uint64_t wanted = std::min(size, most_read_ahead);
  const std::string start = read_up_to(opened, wanted, file);
  if (start.size() < wanted) size = start.size();
  std::string_view ahead = start;
  std::string piece;
  const auto next = [&](std::size_t most) -> std::string_view {
    if (!ahead.empty()) {
      return std::exchange(ahead, ahead.substr(std::min(most, ahead.size()))).substr(0, most);
    }
    piece = read_up_to(opened, most, file);
    if (!piece.empty()) return piece;
    throw Error(ErrorCode::io, fmt("{} shrank while it was being copied. Back up again.",
                                   in_quotes(file.native())));
  };
  add_pieces(name, size, (status.st_mode & S_IXUSR) != 0, next);
  return true;
}

void ArchiveWriter::finish() {
  std::string sums;
  for (const auto& [name, digest] : digests_) sums += fmt("{}  {}\n", digest, name);
  add(std::string(sums_entry), sums);
  write(tar_end());
  if (gzclose(file_.release()) != Z_OK) fail_to("write", name_);
}

void ArchiveWriter::add_pieces(const std::string& name, std::uint64_t size, bool is_executable,
                               const std::function<std::string_view(std::size_t)>& next) {
  if (has(name)) return;
  write(tar_header({.name = std::string(root) + name, .size = size, .is_executable = is_executable},
                   wall_clock_now()));
  Digest digest;
  for (std::uint64_t left = size; left > 0;) {
    const std::string_view piece = next(std::min<std::uint64_t>(left, mebibyte));
    digest.add(piece);
    write(piece);
    left -= piece.size();
  }
  write(tar_padding(size));
  digests_[name] = digest.finish();
}

void ArchiveWriter::write(std::string_view bytes) {
  call_->check();
  if (gzfwrite(std::to_address(bytes.begin()), 1, bytes.size(), file_.get()) != bytes.size()) {
    fail_to("write", name_);
  }
}

ArchiveRead read_archive(const fs::path& file, const fs::path& folder, Call& call) {
  return Unpacker(file, folder, call).run();
}

void refuse_damaged(const fs::path& file, std::string_view reason) {
  throw Error(ErrorCode::invalid_config,
              fmt("the backup {} is damaged: {}. Nothing was restored. Copy it again, or use "
                  "another.",
                  in_quotes(file.native()), reason));
}

}  // namespace streammill::backup
