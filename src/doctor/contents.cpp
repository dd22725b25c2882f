// What the store holds, and whether the things that it names are there.
#include <unistd.h>

#include "base/text.h"
#include "config/profiles.h"
#include "config/saved_catalog.h"
#include "config/secret_fields.h"
#include "config/secrets.h"
#include "doctor/checks.h"
#include "engine/remote_profiles.h"
#include "jobs/functions.h"
#include "jobs/job.h"

namespace streammill::doctor {
namespace {

Finding dangling(std::string subject, std::string detail, std::string remedy,
                 Status status = Status::error) {
  return {.check = "references",
          .subject = std::move(subject),
          .status = status,
          .detail = std::move(detail),
          .remedy = std::move(remedy)};
}

void check_secrets_of(Store& store, const std::string& subject, const Fields& fields,
                      Findings& found) {
  for (const std::string& secret : missing_secrets(store, fields)) {
    found.push_back(dangling(subject, fmt("its secret {} is not set.", secret),
                             fmt("Save it with `streammill secret set {}`.", secret)));
  }
}

void check_profile_users(Store& store, Findings& found) {
  for (const auto& row : store.run("select name, profile from collections where profile not like "
                                   "'%://%' and profile not in (select name from profiles)")) {
    if (uses_remote_profiles() || row[1].starts_with(local_profile_prefix)) continue;
    found.push_back(dangling("collection " + row[0], fmt("its profile {} is gone.", row[1]),
                             "Add that profile, or give it another with `streammill collection "
                             "create --replace`."));
  }
  for (const auto& row :
       store.run("select name, profile from queries where not archived and profile != '' and "
                 "profile not in (select name from profiles)")) {
    found.push_back(dangling("query " + row[0], fmt("its profile {} is gone.", row[1]),
                             "Add that profile, or archive the query.", Status::warning));
  }
}

/// A disabled function or job breaks nothing yet.
void check_path(const std::string& subject, bool enabled, std::string_view role,
                const std::filesystem::path& path, int needed, const std::string& remedy,
                Findings& found) {
  if (path.empty() || access(path.c_str(), needed) == 0) return;
  found.push_back(dangling(
      subject, fmt("its {} {} is gone, or closed to this user.", role, in_quotes(path.native())),
      remedy, enabled ? Status::error : Status::warning));
}

void check_functions(Store& store, Findings& found) {
  for (const jobs::Function& each : jobs::list_functions(store)) {
    const std::string subject = "function " + each.label();
    const std::string remedy =
        fmt("Register {} again with `streammill fn register`.", in_quotes(each.definition.source));
    check_path(subject, each.enabled, "code", each.folder(store.home()) / each.definition.copy,
               R_OK, remedy, found);
    check_path(subject, each.enabled, "interpreter", each.definition.python, X_OK, remedy, found);
    if (!each.collection.empty() &&
        store.run("select 1 from collections where name = ?", {each.collection}).empty()) {
      found.push_back(dangling(subject, "its collection is gone.",
                               "Make it again with `streammill collection create`."));
    }
  }
}

void check_jobs(Store& store, Findings& found) {
  for (const jobs::Job& each : jobs::list_jobs(store)) {
    const std::string subject = "job " + each.name;
    const std::string remedy =
        "Put it back, or add the job again with `streammill job add --replace`.";
    check_path(subject, each.enabled, "file", each.definition.file, R_OK, remedy, found);
    check_path(subject, each.enabled, "folder", each.definition.folder, X_OK, remedy, found);
    check_path(subject, each.enabled, "interpreter", each.definition.python, X_OK, remedy, found);
  }
}

}  // namespace

Findings check_secrets(Store& store) {
  const std::vector<SecretInfo> secrets = list_secrets(store);
  Findings damaged;
  std::string refusal;
  for (const SecretInfo& secret : secrets) {
    try {
      find_secret(store, secret.name);
    } catch (const Error& error) {
      refusal = error.what();
      damaged.push_back(
          failure("secrets", secret.name, "the key opens other secrets, but not this one.",
                  fmt("Save it again with `streammill secret set {}`.", secret.name)));
    }
  }
  if (damaged.empty()) {
    return {{.check = "secrets",
             .detail = secrets.empty()
                           ? "there are none."
                           : fmt("the key opens {}.", counted(std::ssize(secrets), "secret"))}};
  }
  if (damaged.size() < secrets.size()) return damaged;
  return {failure("secrets", "", refusal, "Restore the key from a backup.")};
}

Findings check_references(Store& store) {
  Findings found;
  for (const auto& row : store.run("select name from profiles order by 1")) {
    const std::string subject = "profile " + row[0];
    const Findings unreadable = guarded("references", subject, [&] {
      check_secrets_of(store, subject, load_profile(store, row[0]).fields, found);
      return Findings{};
    });
    found.insert(found.end(), unreadable.begin(), unreadable.end());
  }
  check_secrets_of(store, "the catalog", load_catalog_settings(store), found);
  check_profile_users(store, found);
  check_functions(store, found);
  check_jobs(store, found);
  for (const auto& row : store.run(
           R"(select "table", parent, count(*) from pragma_foreign_key_check group by 1, 2)")) {
    found.push_back(dangling(
        row[0],
        fmt("{} of it refer to {} that are gone.", counted(std::stoll(row[2]), "row"), row[1]),
        "Another program has changed the store. Restore it from a backup."));
  }
  if (found.empty())
    found.push_back({.check = "references", .detail = "all that is named is there."});
  return found;
}

}  // namespace streammill::doctor
