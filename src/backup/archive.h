#pragma once

#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/call.h"

/// A backup's file: a tar, perhaps gzipped, of the one folder `streammill-backup`. It holds only
/// plain files, and the last is SHA256SUMS, which lists the others as sha256sum does. Names here
/// are paths from that folder. This is a stored format.
namespace streammill::backup {

/// Says what the rest is.
constexpr std::string_view contents_entry = "backup.json";

using GzipFile = std::unique_ptr<gzFile_s, int (*)(gzFile_s*)>;

/// Whether a path stays within its folder, and fits on a line of SHA256SUMS.
[[nodiscard]] bool is_entry_name(std::string_view name);

class ArchiveWriter {
 public:
  /// The descriptor stays the caller's. A `name` that ends in .gz or .tgz has it compressed.
  ArchiveWriter(int descriptor, std::string name, Call& call);

  [[nodiscard]] bool has(const std::string& name) const { return digests_.contains(name); }

  /// Neither adds a name a second time.
  void add(const std::string& name, std::string_view bytes);
  /// As much as the file has at first. Returns false if there is no such file.
  bool add_file(const std::string& name, const std::filesystem::path& file);

  void finish();

 private:
  void add_pieces(const std::string& name, std::uint64_t size, bool is_executable,
                  const std::function<std::string_view(std::size_t most)>& next);
  void write(std::string_view bytes);

  std::string name_;
  Call* call_;
  GzipFile file_;
  std::map<std::string, std::string> digests_;
};

struct ArchiveRead {
  /// The text of contents_entry.
  std::string contents;
  std::uint64_t bytes = 0;
};

/// Reads it all and checks each file, writing it under `folder` unless that is empty. Throws
/// invalid_config for what is no backup, or not as it was written.
ArchiveRead read_archive(const std::filesystem::path& file, const std::filesystem::path& folder,
                         Call& call);

/// That error.
[[noreturn]] void refuse_damaged(const std::filesystem::path& file, std::string_view reason);

}  // namespace streammill::backup
