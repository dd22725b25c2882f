#include "backup/tar.h"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "base/wire.h"

namespace streammill::backup {
namespace {

constexpr std::size_t block_bytes = 512;
/// What eleven octal digits hold.
constexpr std::uint64_t max_header_size = (std::uint64_t{1} << 33U) - 1;

struct Field {
  std::size_t start;
  std::size_t size;
};

constexpr Field name_field{0, 100};
constexpr Field mode_field{100, 8};
constexpr Field user_field{108, 8};
constexpr Field group_field{116, 8};
constexpr Field size_field{124, 12};
constexpr Field time_field{136, 12};
constexpr Field checksum_field{148, 8};
constexpr Field type_field{156, 1};
constexpr Field magic_field{257, 8};
constexpr Field prefix_field{345, 155};
constexpr std::string_view posix_magic("ustar\00000", 8);

void put(std::string& block, Field field, std::string_view text) {
  text = text.substr(0, field.size);
  block.replace(field.start, text.size(), text);
}

void put_number(std::string& block, Field field, std::uint64_t number) {
  put(block, field, fmt("{:0{}o}", number, field.size - 1));
}

std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string_view text_in(std::string_view block, Field field) {
  return up_to_nul(block.substr(field.start, field.size));
}

std::uint64_t number_from(std::string_view text, int base) {
  text = trim(text);
  std::uint64_t number = 0;
  const auto [stop, fault] = std::from_chars(text.begin(), text.end(), number, base);
  if (fault != std::errc() || stop != text.end()) throw Malformed("a header is damaged");
  return number;
}

std::uint64_t checksum_of(std::string block) {
  put(block, checksum_field, std::string(checksum_field.size, ' '));
  return std::accumulate(block.begin(), block.end(), std::uint64_t{0},
                         [](std::uint64_t sum, unsigned char byte) { return sum + byte; });
}

std::string header_block(const TarEntry& entry, char type, TimePoint time) {
  std::string block(block_bytes, '\0');
  put(block, name_field, entry.name);
  put_number(block, mode_field, entry.is_executable ? 0700 : 0600);
  put_number(block, user_field, 0);
  put_number(block, group_field, 0);
  put_number(block, size_field, std::min(entry.size, max_header_size));
  put_number(block, time_field, static_cast<std::uint64_t>(time.time_since_epoch().count() / 1000));
  put(block, type_field, {&type, 1});
  put(block, magic_field, posix_magic);
  put_number(block, checksum_field, checksum_of(block));
  return block;
}

/// It begins with its own length, those digits included.
std::string pax_record(std::string_view key, std::string_view value) {
  const std::string rest = fmt(" {}={}\n", key, value);
  const std::size_t digits =
      std::to_string(rest.size() + std::to_string(rest.size()).size()).size();
  return std::to_string(rest.size() + digits) + rest;
}

/// What extended headers say of the next entry.
struct Extensions {
  std::optional<std::string> name;
  std::optional<std::uint64_t> size;

  void read_pax(std::string_view records) {
    while (!records.empty()) {
      const std::size_t space = records.find(' ');
      const std::uint64_t length = number_from(records.substr(0, space), 10);
      if (space >= length || length - space < 2 || length > records.size()) {
        throw Malformed("a header is damaged");
      }
      const std::string_view record = records.substr(space + 1, length - space - 2);
      if (record.starts_with("path=")) name = record.substr(5);
      if (record.starts_with("size=")) size = number_from(record.substr(5), 10);
      records.remove_prefix(length);
    }
  }
};

TarEntry entry_in(const std::string& block) {
  if (number_from(text_in(block, checksum_field), 8) != checksum_of(block)) {
    throw Malformed("a header is damaged");
  }
  TarEntry entry{.name = std::string(text_in(block, name_field)),
                 .size = number_from(text_in(block, size_field), 8),
                 .is_executable = (number_from(text_in(block, mode_field), 8) & 0100U) != 0};
  const std::string_view prefix = text_in(block, prefix_field);
  if (!prefix.empty() && block.substr(magic_field.start, magic_field.size) == posix_magic) {
    entry.name = fmt("{}/{}", prefix, entry.name);
  }
  const char type = block[type_field.start];
  if (type != '0' && type != '\0') {
    entry.kind = type == '5' ? TarEntry::Kind::folder : TarEntry::Kind::other;
  }
  return entry;
}

}  // namespace

std::string tar_header(const TarEntry& file, TimePoint time) {
  std::string records;
  if (file.name.size() > name_field.size) records += pax_record("path", file.name);
  if (file.size > max_header_size) records += pax_record("size", std::to_string(file.size));
  std::string header;
  if (!records.empty()) {
    header = header_block({.name = "PaxHeader", .size = records.size()}, 'x', time) + records +
             tar_padding(records.size());
  }
  return header + header_block(file, '0', time);
}

std::string tar_padding(std::uint64_t size) {
  return std::string((block_bytes - (size % block_bytes)) % block_bytes, '\0');
}

std::string tar_end() { return std::string(2 * block_bytes, '\0'); }

std::optional<TarEntry> TarReader::next() {
  for (Extensions extensions;;) {
    while (!read().empty()) {
    }
    take(std::exchange(padding_, 0));
    const std::string block = take(block_bytes);
    if (block.find_first_not_of('\0') == std::string::npos) return std::nullopt;
    TarEntry entry = entry_in(block);
    const char type = block[type_field.start];
    const bool is_extension = type == 'x' || type == 'g' || type == 'L';
    if (!is_extension) {
      entry.name = extensions.name.value_or(entry.name);
      entry.size = extensions.size.value_or(entry.size);
    }
    left_ = entry.size;
    padding_ = tar_padding(entry.size).size();
    if (!is_extension) return entry;
    if (type == 'x') extensions.read_pax(read_extension());
    // GNU tar's own way with a long name.
    if (type == 'L') extensions.name = up_to_nul(read_extension());
  }
}

std::string TarReader::read() {
  std::string piece = take(std::min<std::uint64_t>(left_, mebibyte));
  left_ -= piece.size();
  return piece;
}

std::string TarReader::take(std::size_t size) {
  std::string bytes = size > 0 ? source_(size) : "";
  if (bytes.size() < size) throw Malformed("it is cut short");
  return bytes;
}

std::string TarReader::read_extension() {
  if (left_ > mebibyte) throw Malformed("a header is too long");
  return read();
}

}  // namespace streammill::backup
