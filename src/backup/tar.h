#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/time.h"

/// The POSIX tar format, as far as plain files need it.
namespace streammill::backup {

struct TarEntry {
  enum class Kind : std::uint8_t { file, folder, other };

  std::string name;
  std::uint64_t size = 0;
  Kind kind = Kind::file;
  bool is_executable = false;
};

/// What comes before a file's bytes. The file is its owner's alone.
std::string tar_header(const TarEntry& file, TimePoint time);
/// What comes after them.
std::string tar_padding(std::uint64_t size);
std::string tar_end();

/// Throws Malformed.
class TarReader {
 public:
  /// Gives the next `size` bytes, or fewer at the end.
  using Source = std::function<std::string(std::size_t size)>;

  explicit TarReader(Source source) : source_(std::move(source)) {}

  /// Nothing at the end. It passes over what is left of the entry before.
  std::optional<TarEntry> next();
  /// The next piece of the entry, or "" after the last.
  std::string read();

 private:
  std::string take(std::size_t size);
  std::string read_extension();

  Source source_;
  std::uint64_t left_ = 0;
  std::size_t padding_ = 0;
};

}  // namespace streammill::backup
