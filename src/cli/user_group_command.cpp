#include "cli/user_group_command.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "config/home.h"
#include "server/accounts.h"
#include "server/audit.h"
#include "server/schema.h"

namespace streammill::cli {
namespace {

using Names = std::vector<std::string>;
using server::Group;

/// One of a group's lists.
struct Part {
  const char* field;
  Names Group::* names;
  const char* option;
  const char* value;
  const char* help;
};

constexpr std::array<Part, 5> parts{{
    {"members", &Group::members, "--member", "NAME", "An account"},
    {"permissions", &Group::permissions, "--permission", "use_streams|manage_streams",
     "To start streams, or to enable topics"},
    {"profiles", &Group::profiles, "--profile", "PROFILE", "Whose enabled topics it may query"},
    {"namespaces", &Group::namespaces, "--namespace", "NAME", "Whose tables it may query"},
    {"remote_profiles", &Group::remote_profiles, "--remote-profile", "PROFILE",
     "Whose credentials it may take to other machines"},
}};

std::optional<Group> find_group(Store& store, const std::string& name) {
  for (Group& group : server::list_groups(store)) {
    if (lower_case(group.name) == lower_case(name)) return std::move(group);
  }
  return std::nullopt;
}

void save(Store& store, const Group& wanted) {
  const Group group = server::save_group(store, wanted);
  auto detail = server::Json::object();
  std::vector<Names> rows;
  for (const Part& part : parts) {
    const Names& names = group.*part.names;
    detail[part.field] = names;
    rows.push_back({fmt("  {}", part.field), names.empty() ? "none" : join(names, ", ")});
  }
  audit_and_commit(store, "groups.save", group.name, detail.dump());
  print(fmt("Group {} now has:\n", group.name));
  print_rows({}, rows);
}

int run_add(const Invocation& invocation) {
  const std::string& name = invocation.argument("GROUP");
  const auto permission =
      server::Schema::choice({std::string(name_of(server::Need::manage_streams)),
                              std::string(name_of(server::Need::use_streams))});
  Store store(home_folder(), Store::Access::writing);
  Group group = find_group(store, name).value_or(Group{.name = name});
  for (const Part& part : parts) {
    const auto form = part.names == &Group::permissions ? permission : server::Schema::label();
    for (const std::string& item : invocation.items(part.option)) {
      form.check(item, part.option);
      (group.*part.names).push_back(item);
    }
  }
  save(store, group);
  return exit_code::success;
}

/// Throws for one that is not there: a mistyped name must not pass for access taken away.
void take_out(Group& group, const Part& part, const std::string& item) {
  const auto matches = [&](const std::string& each) {
    return part.names == &Group::members ? lower_case(each) == lower_case(item) : each == item;
  };
  Names& names = group.*part.names;
  if (std::erase_if(names, matches) > 0) return;
  throw Error(ErrorCode::invalid_config,
              fmt("{} is not among the {} of group {}, so nothing was changed.{} `streammill user "
                  "group list` shows them.",
                  in_quotes(item), part.field, group.name, did_you_mean(item, names)));
}

int run_remove(const Invocation& invocation) {
  const std::string& name = invocation.argument("GROUP");
  Store store(home_folder(), Store::Access::writing);
  std::optional<Group> group = find_group(store, name);
  const auto is_given = [&](const Part& part) { return invocation.has(part.option); };
  if (!group || std::ranges::none_of(parts, is_given)) {
    server::remove_group(store, name);  // It refuses one that is not there.
    audit_and_commit(store, "groups.remove", name);
    print(fmt("Removed group {}.\n", name));
    return exit_code::success;
  }
  for (const Part& part : parts) {
    for (const std::string& item : invocation.items(part.option)) take_out(*group, part, item);
  }
  save(store, *group);
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  auto rows = server::Json::array();
  {
    Store store(home_folder(), Store::Access::reading);
    for (const Group& group : server::list_groups(store)) {
      server::Json& row = rows.emplace_back(server::Json{{"name", group.name}});
      for (const Part& part : parts) row[part.field] = join(group.*part.names, ", ");
    }
  }
  Names columns{"name"};
  for (const Part& part : parts) columns.emplace_back(part.field);
  output.write(rows, columns);
  return exit_code::success;
}

/// `command`, with the group's name and an option for each of its lists.
Command on_parts(Command command) {
  command.positionals = {{.name = "GROUP", .help = "The group's name"}};
  for (const Part& part : parts) {
    command.options.push_back(
        {.name = part.option, .value = part.value, .help = part.help, .repeatable = true});
  }
  return command;
}

Command add_command() {
  return on_parts({.name = "add",
                   .summary = "Add a group, or add members and grants to one",
                   .examples = {"streammill user group add payments --member oncall --profile prod "
                                "--permission use_streams"},
                   .run = run_add});
}

Command remove_command() {
  return on_parts({.name = "remove",
                   .summary = "Remove some of a group's members and grants, or else the group",
                   .examples = {"streammill user group remove payments --member oncall",
                                "streammill user group remove payments"},
                   .run = run_remove});
}

Command list_command() {
  return {.name = "list",
          .summary = "List the groups, with their members and grants",
          .examples = {"streammill user group list"},
          .options = with_output_options({}),
          .run = run_list};
}

}  // namespace

void audit_and_commit(Store& store, const std::string& action, const std::string& target,
                      const std::string& detail) {
  server::record(store, {.time = wall_clock_now(),
                         .address = "command line",
                         .action = action,
                         .target = target,
                         .detail = detail});
  store.commit();
}

Command user_group_command() {
  return {.name = "group",
          .summary = "Keep the groups, which grant permissions, profiles and namespaces",
          .examples = {"streammill user group list"},
          .subcommands = {add_command, list_command, remove_command}};
}

}  // namespace streammill::cli
