#include "lake/pointer_catalog.h"

#include <arrow/buffer.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "lake/json_text.h"

namespace streammill::lake {
namespace {

constexpr std::size_t max_metadata_bytes = gibibyte;
constexpr std::size_t max_folder_name_bytes = 64;
constexpr Duration cleanup_timeout{5000};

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

Metadata parse_metadata(std::string_view bytes, const std::string& file) {
  std::string inflated;
  if (bytes.starts_with("\x1f\x8b")) bytes = inflated = gunzipped(bytes);
  const nlohmann::json document = parse_json(bytes);
  if (document.is_discarded()) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table's metadata in '{}' is not JSON. Restore the file from a backup, or "
                    "register an earlier one in the catalog.",
                    printable(file)));
  }
  return Metadata::from_json(document, file);
}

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

std::string file_for(const Metadata& metadata, std::string_view previous) {
  std::int64_t version = -1;
  const std::string_view name = previous.substr(previous.rfind('/') + 1);
  if (int number = 0;
      std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc()) {
    version = number;
  }
  std::string folder = metadata.property("write.metadata.path");
  while (folder.ends_with('/')) folder.pop_back();
  if (folder.empty()) folder = metadata.location + "/metadata";
  return fmt("{}/{:05}-{}.metadata.json", folder, version + 1, new_uuid());
}

class PointerCatalog final : public Catalog {
 public:
  PointerCatalog(std::shared_ptr<Pointers> pointers, std::string warehouse,
                 std::shared_ptr<FileStore> files, std::shared_ptr<Clock> clock)
      : pointers_(std::move(pointers)),
        warehouse_(std::move(warehouse)),
        files_(std::move(files)),
        clock_(std::move(clock)) {
    if (!warehouse_.ends_with('/')) warehouse_ += '/';
  }

  std::vector<TableName> tables(Call& call) override {
    std::vector<TableName> names = pointers_->names(call);
    std::ranges::sort(names);
    return names;
  }

  MetadataPointer load(const TableName& name, const MetadataPointer& known, Call& call) override {
    std::optional<std::string> file = pointers_->get(name, call);
    while (file) {
      if (known && known->file == *file) return known;
      try {
        const auto bytes = files_->read(*file, std::nullopt, call);
        return std::make_shared<const Metadata>(parse_metadata(std::string_view(*bytes), *file));
      } catch (const MissingFile&) {
        // A writer may have moved on and deleted it since we looked.
        const std::optional<std::string> missing = std::exchange(file, pointers_->get(name, call));
        if (file == missing) throw;
      }
      call.check();
    }
    return nullptr;
  }

  MetadataPointer create(const TableName& name, const Definition& definition, Call& call) override {
    // The random part keeps apart names that look alike, and a table from a dropped namesake.
    const std::string unique = new_uuid();
    const std::string location = fmt("{}{}/{}-{}", warehouse_, folder_name(join(name.levels, ".")),
                                     folder_name(name.name), unique.substr(unique.rfind('-') + 1));
    MetadataPointer created = publish(
        name, std::nullopt, Metadata::of_new_table(definition, location, clock_->now()), call);
    if (!created) throw table_exists(name);
    return created;
  }

  MetadataPointer commit(const TableName& name, const Metadata& base, const Update& update,
                         Call& call) override {
    MetadataPointer next = publish(name, base.file, base.after(update, clock_->now()), call);
    if (!next) throw table_changed(name);
    if (lower_case(next->property(delete_after_commit_property)) == "true") {
      const std::vector<std::string> kept = next->earlier_files();
      for (const std::string& file : base.earlier_files()) {
        if (std::ranges::find(kept, file) == kept.end()) try_to_remove(file);
      }
    }
    return next;
  }

  bool drop(const TableName& name, Call& call) override { return pointers_->remove(name, call); }

 private:
  /// Null if the pointer is not `from`.
  MetadataPointer publish(const TableName& name, const std::optional<std::string>& from,
                          Metadata next, Call& call) {
    // Looking costs far less than writing and syncing in vain.
    if (pointers_->get(name, call) != from) return nullptr;
    next.file = file_for(next, from.value_or(""));
    try {
      files_->write(next.file, json_text(next.to_json()), call);
      files_->sync({&next.file, 1}, call);
      if (pointers_->compare_and_swap(name, from, next.file, call)) {
        return std::make_shared<const Metadata>(std::move(next));
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::commit_unknown) try_to_remove(next.file);
      throw;
    }
    try_to_remove(next.file);
    return nullptr;
  }

  /// A file that nothing refers to is harmless, and must not change the outcome of a commit.
  bool try_to_remove(const std::string& file) {
    try {
      Call brief({.timeout = cleanup_timeout});
      files_->remove(file, brief);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::shared_ptr<Pointers> pointers_;
  std::string warehouse_;
  std::shared_ptr<FileStore> files_;
  std::shared_ptr<Clock> clock_;
};

}  // namespace

std::shared_ptr<Catalog> pointer_catalog(std::shared_ptr<Pointers> pointers, std::string warehouse,
                                         std::shared_ptr<FileStore> files,
                                         std::shared_ptr<Clock> clock) {
  return std::make_shared<PointerCatalog>(std::move(pointers), std::move(warehouse),
                                          std::move(files), std::move(clock));
}

}  // namespace streammill::lake
