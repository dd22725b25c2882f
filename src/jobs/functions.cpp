#include "jobs/functions.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "config/home_layout.h"
#include "jobs/files.h"
#include "jobs/stored.h"

namespace streammill::jobs {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view copy_prefix = "code-";

Json record_of(const Function& function) {
  const Function::Attempts& attempts = function.attempts;
  return {{"revision", function.revision},
          {"started", stored_time(attempts.started)},
          {"restarts", attempts.restarts},
          {"failures", attempts.failures},
          {"retry", stored_time(attempts.retry)},
          {"halted", attempts.halted},
          {"error", attempts.error},
          {"earlier", function.earlier.to_json()}};
}

Function function_in(const Sqlite::Row& row) {
  const Json definition = Json::parse(row[3]);
  const Json record = Json::parse(row[6]);
  Function function{.id = std::stoll(row[0]),
                    .collection = row[1],
                    .name = row[2],
                    .definition = {.kind = definition.at("kind"),
                                   .topic = definition.at("topic"),
                                   .tables = definition.at("tables"),
                                   .source = definition.at("source"),
                                   .copy = definition.at("copy"),
                                   .python = definition.at("python"),
                                   .environment = definition.at("environment")},
                    .enabled = row[4] == "1",
                    .revision = std::stoll(row[5]),
                    .earlier = Progress::from_json(record.at("earlier"))};
  if (record.at("revision").get<std::int64_t>() == function.revision) {
    function.attempts = {.started = time_in(record.at("started")),
                         .restarts = record.at("restarts"),
                         .failures = record.at("failures"),
                         .retry = time_in(record.at("retry")),
                         .halted = record.at("halted"),
                         .error = record.at("error")};
  }
  return function;
}

std::int64_t revision_of_copy(const std::string& name) {
  return name.starts_with(copy_prefix) ? std::strtoll(&name[copy_prefix.size()], nullptr, 10) : 0;
}

}  // namespace

std::string Function::label() const { return collection.empty() ? name : collection + "/" + name; }

std::filesystem::path Function::folder(const std::filesystem::path& home) const {
  return home / in_home::functions / std::to_string(id);
}

std::filesystem::path Function::log(const std::filesystem::path& home) const {
  return folder(home) / "log";
}

std::filesystem::path Function::report(const std::filesystem::path& home) const {
  return folder(home) / "status.json";
}

std::vector<Function> list_functions(Store& store) {
  std::vector<Function> functions;
  for (const auto& row : store.run("select id, collection, name, definition, enabled, revision, "
                                   "record from functions order by 2, 3")) {
    functions.push_back(function_in(row));
  }
  return functions;
}

std::vector<Function> list_functions(const std::filesystem::path& home) {
  Store store(home, Store::Access::reading);
  return list_functions(store);
}

Function find_function(const std::filesystem::path& home, const std::string& name,
                       const std::optional<std::string>& collection) {
  std::vector<Function> found;
  std::vector<std::string> names;
  std::vector<std::string> namesakes;
  for (const Function& function : list_functions(home)) {
    names.push_back(function.name);
    if (function.name != name && function.label() != name) continue;
    namesakes.push_back(function.label());
    if (collection.value_or(function.collection) == function.collection) found.push_back(function);
  }
  if (found.size() == 1) return found.front();
  if (found.size() > 1) {
    throw Error(ErrorCode::invalid_config,
                fmt("several functions are called {}: {}. Choose one with --coll, which may be ''.",
                    in_quotes(name), join(namesakes, ", ")));
  }
  throw Error(ErrorCode::invalid_config,
              fmt("there is no function {}{}.{} See `streammill fn list`.", in_quotes(name),
                  collection ? " in the collection " + in_quotes(*collection) : "",
                  namesakes.empty() ? did_you_mean(name, names)
                                    : fmt(" There is {}.", join(namesakes, ", "))));
}

void save_function(Store& store, Function& function) {
  const Function::Definition& given = function.definition;
  const std::string definition = stored_text({{"kind", given.kind},
                                              {"topic", given.topic},
                                              {"tables", given.tables},
                                              {"source", given.source},
                                              {"copy", given.copy},
                                              {"python", given.python},
                                              {"environment", given.environment}});
  const std::int64_t enabled = function.enabled ? 1 : 0;
  if (function.id != 0) {
    store.run("update functions set definition = ?, enabled = ?, revision = ? where id = ?",
              {definition, enabled, function.revision, function.id});
    return;
  }
  const auto rows = store.run("insert into functions values (null, ?, ?, ?, ?, ?, ?) returning id",
                              {function.collection, function.name, definition, enabled,
                               function.revision, stored_text(record_of(function))});
  function.id = std::stoll(rows.at(0).at(0));
}

bool save_attempts(const std::filesystem::path& home, const Function& function) {
  Store store(home, Store::Access::writing);
  const auto rows =
      store.run("update functions set record = ? where id = ? and revision = ? returning 1",
                {stored_text(record_of(function)), function.id, function.revision});
  store.commit();
  return !rows.empty();
}

void set_enabled(const std::filesystem::path& home, const Function& function, bool enabled) {
  Store store(home, Store::Access::writing);
  for (Function& current : list_functions(store)) {
    const bool is_down = current.attempts.halted || current.attempts.retry;
    if (current.id != function.id || (current.enabled == enabled && !is_down)) continue;
    current.enabled = enabled;
    ++current.revision;
    save_function(store, current);
  }
  store.commit();
}

void remove_function(const std::filesystem::path& home, const Function& function, Call& call) {
  {
    Store store(home, Store::Access::writing);
    store.run("delete from functions where id = ?", {function.id});
    store.commit();
  }
  discard_once_unlocked(function.folder(home), call);
}

std::string copy_folder_name(std::int64_t revision) { return fmt("{}{}", copy_prefix, revision); }

void discard_old_copies(const std::filesystem::path& home, const Function& function) {
  const std::int64_t current = revision_of_copy(function.definition.copy);
  for (const auto& entry : std::filesystem::directory_iterator(function.folder(home))) {
    const std::int64_t revision = revision_of_copy(entry.path().filename());
    if (revision > 0 && revision < current) discard(entry.path());
  }
}

}  // namespace streammill::jobs
