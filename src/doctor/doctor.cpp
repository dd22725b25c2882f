#include "doctor/doctor.h"

#include <algorithm>
#include <array>
#include <deque>
#include <future>

#include "base/text.h"
#include "config/home.h"
#include "config/reference.h"
#include "doctor/checks.h"
#include "engine/disk_space.h"
#include "engine/remote_profiles.h"

namespace streammill::doctor {
namespace {

/// Each takes a few threads and descriptors.
constexpr std::size_t most_at_once = 64;

void append(Findings& all, const Findings& more) {
  all.insert(all.end(), more.begin(), more.end());
}

Finding judge(const DiskSpace& disk, std::size_t wanted) {
  Finding finding{.check = "disk",
                  .subject = disk.role,
                  .detail = fmt("{} of {} are free for {}.", format_bytes(disk.free_bytes),
                                format_bytes(disk.size_bytes), disk.folder.native())};
  if (disk.free_bytes >= wanted && !disk.is_out_of_inodes) return finding;
  const bool is_full = disk.free_bytes < wanted / 10 || disk.is_out_of_inodes;
  finding.status = is_full ? Status::error : Status::warning;
  finding.detail += disk.is_out_of_inodes ? " No more files fit, as it is out of inodes."
                                          : fmt(" That is less than {}.", format_bytes(wanted));
  finding.remedy = "Free some space, or enlarge the disk. Pipelines wait while it is full.";
  return finding;
}

Findings check_contents(const std::filesystem::path& home, std::vector<std::string>& profiles) {
  Store store(home, Store::Access::reading);
  for (const Sqlite::Row& row : store.run("select name from profiles order by 1")) {
    profiles.push_back(row[0]);
  }
  Findings found = guarded("secrets", "", [&] { return check_secrets(store); });
  append(found, guarded("references", "", [&] { return check_references(store); }));
  return found;
}

/// The profiles, then the catalog.
Findings check_services(const std::vector<std::string>& profiles, const Options& options) {
  const auto start = [&](const std::string& check, const std::string& subject,
                         const std::function<Findings(Call&)>& work) {
    return std::async(std::launch::async, [=] {
      Call call({.timeout = options.timeout, .stop = options.stop});
      return guarded(check, subject, [&] { return work(call); });
    });
  };
  std::future<Findings> lake = start("catalog", "", check_lake);
  Findings found;
  std::deque<std::future<Findings>> under_way;
  if (uses_remote_profiles()) {
    under_way.push_back(start("profile", "STREAMMILL_URL", check_remote_profiles));
  }
  for (auto name = profiles.begin(); name != profiles.end() || !under_way.empty();) {
    if (name != profiles.end() && under_way.size() < most_at_once) {
      under_way.push_back(start("profile", *name, std::bind_front(check_connection, *name)));
      ++name;
    } else {
      append(found, under_way.front().get());
      under_way.pop_front();
    }
  }
  append(found, lake.get());
  return found;
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr auto names = std::to_array<std::string_view>({"ok", "skipped", "warning", "error"});
  return names.at(static_cast<std::size_t>(status));
}

Finding failure(std::string check, std::string subject, std::string_view message,
                std::string_view remedy_otherwise) {
  const std::size_t end = message.find(". ");
  const bool has_remedy = end != std::string_view::npos;
  return {.check = std::move(check),
          .subject = std::move(subject),
          .status = Status::error,
          .detail = std::string(has_remedy ? message.substr(0, end + 1) : message),
          .remedy = std::string(has_remedy ? message.substr(end + 2) : remedy_otherwise)};
}

Findings guarded(const std::string& check, const std::string& subject,
                 const std::function<Findings()>& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    return {failure(check, subject, error.what(), "Mend that, and run this again.")};
  } catch (const std::exception&) {
    // A library's own message may quote what it could not read.
    return {failure(check, subject, "what is saved for it cannot be read.",
                    "Restore the home folder from a backup.")};
  }
}

Findings examine(const Options& options) {
  const std::filesystem::path home = home_folder();
  Findings found = guarded("home", home, [&] { return check_folder(home); });
  const Findings store = guarded("store", "", [&] { return check_store(home, options.timeout); });
  append(found, store);
  append(found, guarded("disk", "home", [&] {
           return Findings{judge(disk_space("home", home), options.min_free_bytes)};
         }));
  if (store.front().status != Status::ok) {
    for (const char* check : {"secrets", "references", "profile", "catalog"}) {
      found.push_back({.check = check,
                       .status = Status::skipped,
                       .detail = "it needs the store.",
                       .remedy = "See to the store, and run this again."});
    }
    return found;
  }
  append(found, guarded("disk", "warehouse", [&] {
           const std::optional<DiskSpace> disk = warehouse_disk_space();
           return disk ? Findings{judge(*disk, options.min_free_bytes)} : Findings{};
         }));
  std::vector<std::string> profiles;
  append(found, guarded("store", "", [&] { return check_contents(home, profiles); }));
  append(found, check_services(profiles, options));
  return found;
}

}  // namespace streammill::doctor
