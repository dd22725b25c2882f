#include "lake/maintenance/survey.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"

namespace streammill::lake {
namespace {

bool is_foreign(const LiveFile& entry) {
  const DataFile& file = entry->file;
  return file.content == Content::equality_deletes || lower_case(file.format) != "parquet" ||
         file.key_metadata.has_value();
}

}  // namespace

const Survey::Rows* Survey::find(std::string_view path) const {
  const auto found = places.find(path);
  if (found == places.end()) return nullptr;
  return &partitions[found->second.first].data[found->second.second];
}

Survey Surveyor::survey(Table& table, Call& call) {
  const std::vector<LiveFile> files = live_files(table, table.metadata().head(), call);
  const auto count = std::ssize(files);
  if (std::ranges::any_of(files, is_foreign)) return {.files = count, .is_foreign = true};

  Survey survey{.files = count};
  std::map<Partition, std::size_t> indices;
  const auto index_of = [&](const Partition& partition) {
    if (const auto known = indices.find(partition); known != indices.end()) return known->second;
    const auto [found, is_new] =
        indices.try_emplace(promoted(partition, table.metadata()), survey.partitions.size());
    if (is_new) survey.partitions.emplace_back();
    return indices[partition] = found->second;
  };
  std::unordered_set<std::string_view> delete_paths;
  for (const LiveFile& entry : files) {
    const std::size_t index = index_of(entry->file.partition);
    Survey::PartitionFiles& partition = survey.partitions[index];
    if (entry->file.content != Content::data) {
      partition.deletes.push_back({.entry = entry});
      delete_paths.insert(entry->file.path);
    } else if (survey.places.try_emplace(entry->file.path, index, partition.data.size()).second) {
      partition.data.push_back({.task = {.data = entry}});
    } else {
      return {.files = count, .is_foreign = true};  // one file was added twice
    }
  }
  std::erase_if(counts_, [&](const auto& known) { return !delete_paths.contains(known.first); });
  if (!count_dead(table, survey, call)) return {.files = count, .is_foreign = true};
  return survey;
}

bool Surveyor::count_dead(Table& table, Survey& survey, Call& call) {
  for (std::size_t index = 0; index < survey.partitions.size(); ++index) {
    Survey::PartitionFiles& partition = survey.partitions[index];
    for (Survey::DeleteFile& deletes : partition.deletes) {
      for (const auto& [path, count] : counts_of(table, deletes.entry->file, call)) {
        const auto place = survey.places.find(path);
        if (place == survey.places.end()) continue;
        if (place->second.first != index) return false;
        Survey::Rows& target = partition.data[place->second.second];
        if (target.task.data->sequence > deletes.entry->sequence) return false;
        target.task.deletes.push_back(deletes.entry);
        // Two delete files may name one row, so this is an estimate, and only guides planning.
        target.dead = std::min(target.dead + count, target.file().rows);
        deletes.live += count;
      }
    }
  }
  return true;
}

const Surveyor::Counts& Surveyor::counts_of(Table& table, const DataFile& delete_file, Call& call) {
  if (const auto known = counts_.find(delete_file.path); known != counts_.end()) {
    return known->second;
  }
  const auto deletes = table.deletes(delete_file, call);
  Counts counts;
  for (const auto& [path, positions] : *deletes) counts.emplace_back(path, std::ssize(positions));
  return counts_[delete_file.path] = std::move(counts);
}

}  // namespace streammill::lake
