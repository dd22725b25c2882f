#include "lake/maintenance/references.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/text.h"
#include "lake/file_names.h"

namespace streammill::lake {
namespace {

std::size_t hash_of(std::string_view path) {
  return std::hash<std::string>()(plain_spelling(path));
}

bool is_live(const Entry& entry) { return entry.status != Entry::Status::deleted; }

/// What `read` gives, or an empty list if the file is missing or damaged.
template <class Read>
auto or_empty(const Read& read) {
  using List = decltype(read())::element_type;
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported_table) throw;
    return std::make_shared<List>();
  }
}

}  // namespace

bool References::cover(Table& table, const std::set<SnapshotId>& ignored, Effort& effort,
                       Call& call) {
  std::unordered_set<SnapshotId> wanted;
  for (const Snapshot& snapshot : table.metadata().snapshots) {
    if (ignored.contains(snapshot.id)) continue;
    wanted.insert(snapshot.id);
    if (snapshots_.contains(snapshot.id)) continue;
    if (effort.is_spent()) return false;
    add(table, snapshot, effort, call);
  }
  std::erase_if(snapshots_, [&](const auto& known) {
    if (wanted.contains(known.first)) return false;
    release(known.second);
    return true;
  });
  return true;
}

bool References::contains(std::string_view path) const { return nodes_.contains(hash_of(path)); }

void References::add(Table& table, const Snapshot& snapshot, Effort& effort, Call& call) {
  // All is read before anything is noted, as an Error must not leave half a snapshot.
  const auto manifests = table.manifests(snapshot, call);
  effort.spend(Effort::file_rows);
  std::vector<Hash> listed;
  std::vector<std::vector<Hash>> contents;
  for (const Manifest& manifest : *manifests) {
    listed.push_back(hash_of(manifest.path));
    std::vector<Hash>& files = contents.emplace_back();
    if (nodes_.contains(listed.back())) continue;
    call.check();
    const auto entries = table.entries(manifest, call);
    effort.spend(Effort::file_rows + std::ssize(*entries));
    for (const Entry& entry : *entries) {
      if (is_live(entry)) files.push_back(hash_of(entry.file.path));
    }
  }

  const Hash list = hash_of(snapshot.manifest_list);
  snapshots_[snapshot.id] = list;
  for (std::size_t index = 0; index < listed.size(); ++index) {
    hold(listed[index], std::move(contents[index]));
  }
  hold(list, listed);
  for (const Hash manifest : listed) release(manifest);
}

void References::hold(Hash file, std::vector<Hash> children) {
  Node& node = nodes_[file];
  if (node.referrers++ > 0) return;
  node.children = std::move(children);
  for (const Hash child : node.children) hold(child, {});
}

void References::release(Hash file) {
  const auto found = nodes_.find(file);
  if (--found->second.referrers > 0) return;
  const std::vector<Hash> children = std::move(found->second.children);
  nodes_.erase(found);
  for (const Hash child : children) release(child);
}

std::vector<std::string> files_of(Table& table, std::span<const Snapshot> snapshots,
                                  const References& kept, Call& call) {
  std::vector<std::string> files;
  std::unordered_set<std::string> seen;
  const auto take = [&](const std::string& path) {
    if (kept.contains(path) || !seen.insert(path).second) return false;
    files.push_back(path);
    return true;
  };
  for (const Snapshot& snapshot : snapshots) {
    if (!take(snapshot.manifest_list)) continue;
    const auto manifests = or_empty([&] { return table.manifests(snapshot, call); });
    for (const Manifest& manifest : *manifests) {
      if (!take(manifest.path)) continue;
      call.check();
      const auto entries = or_empty([&] { return table.entries(manifest, call); });
      for (const Entry& entry : *entries) {
        if (is_live(entry)) take(entry.file.path);
      }
    }
  }
  return files;
}

std::optional<std::string> path_within(const Metadata& table, std::string_view path) {
  const std::string folder = plain_spelling(table.location) + "/";
  std::string rest = plain_spelling(path);
  if (!rest.starts_with(folder)) return std::nullopt;
  rest.erase(0, folder.size());
  const auto strays = [](const std::string& step) {
    return step.empty() || step == ".." || step.find('\0') != std::string::npos;
  };
  if (rest.empty() || std::ranges::any_of(split(rest, '/'), strays)) return std::nullopt;
  return rest;
}

bool collects_garbage(const Metadata& table) {
  const auto found = table.properties.find(gc_property);
  return found == table.properties.end() || lower_case(found->second) == "true";
}

}  // namespace streammill::lake
