#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/user_group_command.h"
#include "config/home.h"
#include "server/credentials.h"
#include "server/schema.h"
#include "server/secrecy.h"

namespace streammill::cli {
namespace {

/// The hash of a password that is typed twice, or that comes on standard input.
std::string new_password(const Invocation& invocation) {
  if (!is_terminal(STDIN_FILENO)) {
    const std::string bytes = read_standard_input(64 * kibibyte);
    const SavedText text(bytes, "the password");
    const std::string_view line = text.utf8();
    return server::hash_password(line.substr(0, line.find_last_not_of("\r\n") + 1));
  }
  Call call = invocation.call();
  const auto typed = [&](std::string_view prompt) {
    const std::string line = ask_unseen(prompt, call);
    return line.substr(0, line.find_last_not_of("\r\n") + 1);
  };
  const std::string password = typed("Password (not shown): ");
  std::string hash = server::hash_password(password);
  if (typed("The same again: ") != password) {
    throw Error(ErrorCode::invalid_argument, "the two differ. Nothing was saved; try again.");
  }
  return hash;
}

int run_add(const Invocation& invocation) {
  server::User user{.name = invocation.argument("NAME"),
                    .admin = invocation.has("--admin"),
                    .created = wall_clock_now(),
                    .groups = invocation.items("--group")};
  {
    Store store(home_folder(), Store::Access::reading);
    server::check_new_user(store, user.name);
  }
  user.password_hash = new_password(invocation);
  Store store(home_folder(), Store::Access::writing);
  server::add_user(store, user);
  audit_and_commit(store, "users.add", user.name,
                   server::Json{{"admin", user.admin}, {"groups", user.groups}}.dump());
  print(fmt("Added {} {}.\n", user.admin ? "administrator" : "user", user.name));
  return exit_code::success;
}

int run_list(const Invocation& invocation) {
  Output output(invocation);
  auto rows = server::Json::array();
  {
    Store store(home_folder(), Store::Access::reading);
    for (const server::User& user : server::list_users(store)) {
      rows.push_back({{"name", user.name},
                      {"admin", user.admin},
                      {"groups", join(user.groups, ", ")},
                      {"created", format_time(user.created)}});
    }
  }
  output.write(rows, {"name", "admin", "groups", "created"});
  return exit_code::success;
}

/// The account that NAME names, as it is spelled.
std::string existing_name(const Invocation& invocation) {
  Store store(home_folder(), Store::Access::reading);
  return server::load_user(store, invocation.argument("NAME")).name;
}

int run_remove(const Invocation& invocation) {
  const std::string name = existing_name(invocation);
  Store store(home_folder(), Store::Access::writing);
  server::remove_user(store, name);
  audit_and_commit(store, "users.remove", name);
  print(fmt("Removed user {}.\n", name));
  return exit_code::success;
}

int run_password(const Invocation& invocation) {
  const std::string name = existing_name(invocation);
  const std::string hash = new_password(invocation);
  Store store(home_folder(), Store::Access::writing);
  server::reset_password(store, name, hash);
  audit_and_commit(store, "users.change", name, R"({"password":"***"})");
  print(fmt("Set the password of {}, and ended their sessions and tokens.\n", name));
  return exit_code::success;
}

int run_token(const Invocation& invocation) {
  const std::string name = existing_name(invocation);
  server::Credential token{.name = invocation.value("--label").value_or("command line"),
                           .created = wall_clock_now()};
  server::Schema::label().check(token.name, "--label");
  if (const auto days = invocation.integer("--days")) {
    server::Schema::integer().between(1, server::most_token_days).check(*days, "--days");
    token.expires = token.created + std::chrono::days(*days);
  }
  Store store(home_folder(), Store::Access::writing);
  token.user = server::load_user(store, name).id;
  const std::string secret = server::issue(store, token);
  audit_and_commit(store, "tokens.add", fmt("{}/{}", name, token.name));
  print(secret + "\n");
  return exit_code::success;
}

Positional name_positional() { return {.name = "NAME", .help = "The account's name"}; }

Command add_command() {
  return {.name = "add",
          .summary = "Add an account, with a password from a prompt or standard input",
          .examples = {"streammill user add admin --admin",
                       "streammill user add oncall --group payments < password.txt"},
          .positionals = {name_positional()},
          .options = {{.name = "--admin", .help = "It may do everything"},
                      {.name = "--group",
                       .value = "NAME",
                       .help = "A group that it joins",
                       .repeatable = true}},
          .run = run_add};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the accounts and their groups",
          .examples = {"streammill user list"},
          .options = with_output_options({}),
          .run = run_list};
}

Command remove_command() {
  return {.name = "remove",
          .summary = "Remove an account, with its sessions and tokens",
          .examples = {"streammill user remove oncall"},
          .positionals = {name_positional()},
          .run = run_remove};
}

Command password_command() {
  return {.name = "password",
          .summary = "Give an account a new password, and end its sessions and tokens",
          .examples = {"streammill user password admin"},
          .positionals = {name_positional()},
          .run = run_password};
}

Command token_command() {
  return {
      .name = "token",
      .summary = "Print a new API token for an account",
      .details = "It cannot be shown again. Send it as 'Authorization: Bearer TOKEN'.",
      .examples = {"streammill user token admin --label prometheus --days 90"},
      .positionals = {name_positional()},
      .options = {{.name = "--label", .value = "TEXT", .help = "What it is for"},
                  {.name = "--days", .value = "N", .help = "How long it lasts (default: always)"}},
      .run = run_token};
}

}  // namespace

Command user_command() {
  return {.name = "user",
          .summary = "Keep the server's accounts and groups, whether it is running or not",
          .examples = {"streammill user add admin --admin"},
          .subcommands = {add_command, list_command, remove_command, password_command,
                          token_command, user_group_command}};
}

}  // namespace streammill::cli
