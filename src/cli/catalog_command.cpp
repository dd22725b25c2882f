#include "base/small_file.h"
#include "base/text.h"
#include "cli/check_report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "config/profile_text.h"
#include "engine/catalog_setup.h"

namespace streammill::cli {
namespace {

int run_set(const Invocation& invocation) {
  const std::optional<std::string> file = invocation.value("--file");
  if (!file) {
    throw Error(ErrorCode::invalid_argument,
                "--file is missing. `streammill catalog set --help` lists the settings.");
  }
  const settings::Saved saved = settings::set_catalog(
      *file == "-" ? parse_catalog_settings(read_standard_input(max_profile_bytes))
                   : settings::read_catalog_file(*file));
  for (const std::string& warning : saved.warnings) warn(warning);
  for (const std::string& sentence : saved.moved) note(sentence);
  print("Saved the catalog's settings. Try them with: streammill catalog test\n");
  return exit_code::success;
}

int run_show(const Invocation& invocation) {
  const ProfileFormat format = parse_profile_format(invocation.value("--format").value_or("yaml"));
  print(settings_text(settings::current_catalog(), format));
  return exit_code::success;
}

int run_test(const Invocation& invocation) {
  Call call = invocation.call();
  return report(settings::check_catalog(call));
}

int run_reset(const Invocation&) {
  print(settings::reset_catalog()
            ? "Tables are now in the home folder's catalog. Those in the other stay as they are.\n"
            : "Tables are in the home folder's catalog already.\n");
  return exit_code::success;
}

Command set_command() {
  return {
      .name = "set",
      .summary = "Use a REST catalog or S3, from a file of settings",
      .details =
          "The file is JSON or YAML with pyiceberg's names, or a .pyiceberg.yaml with one catalog. "
          "It replaces the earlier settings. Passwords in it are moved to the secret store.\n\n"
          "Any catalog: type (sql or rest), uri, warehouse, name.\n\n"
          "REST: token, credential, oauth2-server-uri, scope, audience, resource, prefix, "
          "header.NAME, ssl.cabundle, ssl.client.cert, ssl.client.key.\n\n"
          "S3: s3.endpoint, s3.region, s3.access-key-id, s3.secret-access-key, s3.session-token, "
          "s3.profile-name, s3.force-virtual-addressing, s3.path-style-access, s3.ssl.cabundle.",
      .examples = {"streammill catalog set --file catalog.yaml",
                   "streammill catalog set --file ~/.pyiceberg.yaml"},
      .options = {{.name = "--file",
                   .value = "FILE",
                   .help = "The file to read, or - for standard input",
                   .alias = "-f"}},
      .run = run_set};
}

Command show_command() {
  return {.name = "show",
          .summary = "Print the settings in force, with references in place of secrets",
          .examples = {"streammill catalog show"},
          .options = {{.name = "--format", .value = "json|yaml", .help = "Default: yaml"}},
          .run = run_show};
}

Command test_command() {
  return {.name = "test",
          .summary = "Try the catalog and its files, and say which step fails",
          .examples = {"streammill catalog test"},
          .options = {timeout_option()},
          .run = run_test};
}

Command reset_command() {
  return {.name = "reset",
          .summary = "Go back to the catalog in the home folder",
          .details = "Passwords that were moved out of the settings go too. No table is touched.",
          .examples = {"streammill catalog reset"},
          .run = run_reset};
}

}  // namespace

Command catalog_command() {
  return {.name = "catalog",
          .summary = "Choose where tables are kept",
          .examples = {"streammill catalog set --file catalog.yaml", "streammill catalog test"},
          .subcommands = {set_command, show_command, test_command, reset_command}};
}

}  // namespace streammill::cli
