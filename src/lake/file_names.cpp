#include "lake/file_names.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"
#include "lake/local_store.h"
#include "lake/s3_store.h"

namespace streammill::lake {
namespace {

constexpr std::size_t max_folder_name_bytes = 64;
constexpr std::string_view prefix = "sm-";
constexpr std::size_t owner_bytes = 8;
constexpr std::size_t stamp_start = prefix.size() + owner_bytes + 1;

/// Only a hint to people at what a folder holds, in letters that mean nothing to a path or a URL.
std::string folder_name(std::string_view text) {
  std::string name;
  for (const char letter : lower_case(text.substr(0, max_folder_name_bytes))) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '-') {
      name += letter;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  return name.empty() ? "x" : name;
}

/// The last `bytes` of a uuid are all but wholly random.
std::string random_text(std::size_t bytes) {
  const std::string uuid = new_uuid();
  return uuid.substr(uuid.size() - bytes);
}

std::string owner_of(const Metadata& table) {
  std::string owner = lower_case(table.uuid);
  std::erase_if(owner, [](unsigned char letter) { return std::isxdigit(letter) == 0; });
  owner.resize(owner_bytes, '0');
  return owner;
}

std::optional<std::int64_t> stamp_in(std::string_view name) {
  if (!name.starts_with(prefix) || name.size() <= stamp_start || name[stamp_start - 1] != '-') {
    return std::nullopt;
  }
  name.remove_prefix(stamp_start);
  std::int64_t stamp = 0;
  const auto [stop, fault] = std::from_chars(name.begin(), name.end(), stamp);
  const bool fits = fault == std::errc() && stamp >= 0 && stamp < INT64_MAX;
  return fits && stop != name.end() && *stop == '-' ? std::optional(stamp) : std::nullopt;
}

}  // namespace

std::string new_table_location(std::string_view warehouse, const TableName& name) {
  // The random part keeps apart names that look alike, and a table from a dropped namesake.
  return fmt("{}{}{}/{}-{}", warehouse, warehouse.ends_with('/') ? "" : "/",
             folder_name(join(name.levels, ".")), folder_name(name.name), random_text(12));
}

std::int64_t fence_of(const Metadata& table) {
  const std::string text = table.property(fence_property);
  std::int64_t fence = 0;
  std::from_chars(text.data(), std::to_address(text.end()), fence);
  return std::max<std::int64_t>(fence, 0);
}

std::int64_t new_stamp(const Metadata& table, TimePoint now) {
  return std::max<std::int64_t>(now.time_since_epoch().count(), fence_of(table));
}

std::string new_file_name(const Metadata& table, TimePoint now) {
  return fmt("{}{}-{}-{}", prefix, owner_of(table), new_stamp(table, now), random_text(17));
}

std::string plain_spelling(std::string_view path) {
  if (is_on_s3(path)) return fmt("s3{}", path.substr(path.find(':')));
  const auto local = local_path(path);
  return local ? local->native() : std::string(path);
}

std::string_view file_name_of(std::string_view location) {
  return location.substr(location.rfind('/') + 1);
}

bool is_stamped(std::string_view location) { return stamp_in(file_name_of(location)).has_value(); }

std::optional<std::int64_t> stamp_of(const Metadata& table, std::string_view location) {
  const std::string_view name = file_name_of(location);
  const std::optional<std::int64_t> stamp = stamp_in(name);
  return stamp && name.substr(prefix.size(), owner_bytes) == owner_of(table) ? stamp : std::nullopt;
}

bool have_same_owner(const Metadata& one, const Metadata& other) {
  return owner_of(one) == owner_of(other);
}

std::string uuid_with_owner_of(const Metadata& table) {
  return new_uuid().replace(0, owner_bytes, owner_of(table));
}

}  // namespace streammill::lake
