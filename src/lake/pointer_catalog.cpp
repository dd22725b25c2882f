#include "lake/pointer_catalog.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "lake/file_names.h"
#include "lake/json_text.h"
#include "lake/metadata_files.h"

namespace streammill::lake {
namespace {

constexpr Duration cleanup_timeout{5000};

std::string file_for(const Metadata& metadata, std::string_view previous) {
  const std::int64_t version = metadata_number(previous).value_or(-1);
  std::string folder = metadata.property("write.metadata.path");
  while (folder.ends_with('/')) folder.pop_back();
  if (folder.empty()) folder = metadata.location + "/metadata";
  return fmt("{}/{:05}-{}{}", folder, version + 1, new_uuid(), metadata_suffix);
}

class PointerCatalog final : public Catalog {
 public:
  PointerCatalog(std::shared_ptr<Pointers> pointers, std::string warehouse,
                 std::shared_ptr<FileStore> files, std::shared_ptr<Clock> clock)
      : pointers_(std::move(pointers)),
        warehouse_(std::move(warehouse)),
        files_(std::move(files)),
        clock_(std::move(clock)) {}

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
        return std::make_shared<const Metadata>(read_metadata(*files_, *file, call));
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
    const std::string location = new_table_location(warehouse_, name);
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
