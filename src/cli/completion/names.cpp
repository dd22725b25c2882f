#include "cli/completion/names.h"

#include <future>
#include <map>
#include <thread>

#include "config/home.h"
#include "config/secrets.h"
#include "engine/client.h"
#include "engine/collections.h"
#include "engine/lake_access.h"
#include "engine/remote_profiles.h"
#include "jobs/functions.h"
#include "jobs/job.h"
#include "server/accounts.h"

namespace streammill::cli {
namespace {

using Names = std::vector<std::string>;
using Lister = Names (*)(const std::string& profile, Call& call);

/// Enough for a sign-in to a distant cluster, and short of what feels like a hang.
constexpr Duration patience{1500};

template <class Things, class Name>
Names each(const Things& things, Name name) {
  Names names;
  for (const auto& thing : things) names.push_back(std::invoke(name, thing));
  return names;
}

Names profiles(const std::string&, Call& call) {
  return each(available_profiles(call), &ProfileSummary::name);
}

Names topics(const std::string& profile, Call& call) { return Client(profile).topics(call); }

Names tables(const std::string&, Call& call) {
  return each(open_lake().catalog->tables(call), &lake::TableName::text);
}

Names collections(const std::string&, Call&) { return each(list_collections(), &Collection::name); }

Names functions(const std::string&, Call&) {
  return each(jobs::list_functions(home_folder()), &jobs::Function::name);
}

Names scheduled_jobs(const std::string&, Call&) {
  return each(jobs::list_jobs(home_folder()), &jobs::Job::name);
}

Names secrets(const std::string&, Call&) {
  Store store(home_folder(), Store::Access::reading);
  return each(list_secrets(store), &SecretInfo::name);
}

Names users(const std::string&, Call&) {
  Store store(home_folder(), Store::Access::reading);
  return each(server::list_users(store), &server::User::name);
}

}  // namespace

std::optional<Names> names_of(const std::string& kind, const std::string& profile) {
  const std::map<std::string, Lister> listers{{"profile", profiles}, {"topic", topics},
                                              {"table", tables},     {"collection", collections},
                                              {"fn", functions},     {"job", scheduled_jobs},
                                              {"secret", secrets},   {"user", users}};
  const auto found = listers.find(kind);
  if (found == listers.end()) return std::nullopt;
  // A timeout alone would not cover a locked store or a stalled disk.
  std::packaged_task<Names()> task([list = found->second, profile] {
    try {
      Call call;
      return list(profile, call);
    } catch (const std::exception&) {
      return Names();
    }
  });
  std::future<Names> names = task.get_future();
  std::thread(std::move(task)).detach();
  return names.wait_for(patience) == std::future_status::ready ? names.get() : Names();
}

}  // namespace streammill::cli
