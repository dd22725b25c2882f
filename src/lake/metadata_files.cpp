#include "lake/metadata_files.h"

#include <arrow/buffer.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/json.h"
#include "base/text.h"
#include "lake/file_names.h"
#include "lake/json_text.h"

namespace streammill::lake {
namespace {

using nlohmann::json;

constexpr std::size_t max_metadata_bytes = gibibyte;

/// Empty if it is damaged or too large.
std::string gunzipped(std::string_view bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(std::min(bytes.size(), max_metadata_bytes));
  std::string text;
  int status = Z_OK;
  while (status == Z_OK && text.size() < max_metadata_bytes) {
    text.resize(text.size() + mebibyte);
    stream.next_out = reinterpret_cast<Bytef*>(text.data() + stream.total_out);
    stream.avail_out = static_cast<uInt>(text.size() - stream.total_out);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  text.resize(status == Z_STREAM_END ? stream.total_out : 0);
  return text;
}

json read_json(FileStore& files, const std::string& location, Call& call) {
  const auto buffer = files.read(location, std::nullopt, call);
  const std::string_view bytes(*buffer);
  return bytes.starts_with("\x1f\x8b") ? parse_json(gunzipped(bytes)) : parse_json(bytes);
}

}  // namespace

Metadata read_metadata(FileStore& files, const std::string& location, Call& call) {
  const json document = read_json(files, location, call);
  if (document.is_discarded()) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table's metadata in '{}' is not JSON. Restore the file from a backup, or "
                    "register an earlier one in the catalog.",
                    printable(location)));
  }
  return Metadata::from_json(document, location);
}

std::optional<int> metadata_number(std::string_view location) {
  const std::string_view name = file_name_of(location);
  int number = 0;
  if (std::from_chars(name.begin(), name.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string table_uuid_in(FileStore& files, const std::string& location, Call& call) {
  try {
    return text_of(read_json(files, location, call), "table-uuid");
  } catch (const MissingFile&) {
    return "";
  }
}

std::vector<std::string> statistics_files(const Metadata& table) {
  std::vector<std::string> files;
  for (const char* name : {"statistics", "partition-statistics"}) {
    if (!table.rest || !table.rest->contains(name)) continue;
    for (const json& entry : table.rest->at(name)) {
      const auto path = entry.find("statistics-path");
      if (path != entry.end() && path->is_string()) files.push_back(path->get<std::string>());
    }
  }
  return files;
}

}  // namespace streammill::lake
