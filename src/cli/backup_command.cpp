#include <sys/stat.h>

#include "backup/backup.h"
#include "backup/restore.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output_file.h"
#include "config/home.h"

namespace streammill::cli {
namespace {

namespace fs = std::filesystem;

void print_lines(const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences) print(sentence + "\n");
}

fs::path file_to_write(const Invocation& invocation) {
  fs::path file = with_tilde_expanded(invocation.argument("FILE"));
  std::error_code unknown;
  if (is_directory(file, unknown)) {
    file /= fmt("streammill-{:%Y%m%dT%H%M%S}Z.tar",
                std::chrono::floor<std::chrono::seconds>(wall_clock_now()));
  }
  const bool is_taken = exists(file, unknown);
  if (file.empty() || file == "-" || file == "/dev/stdout" ||
      (is_taken && !is_regular_file(file, unknown))) {
    throw Error(ErrorCode::invalid_argument,
                "a backup goes to a plain file. Name one, or a folder to put it in.");
  }
  if (is_taken && !invocation.has("--replace")) {
    throw Error(
        ErrorCode::invalid_config,
        fmt("{} exists already. Choose another name, or add --replace.", in_quotes(file.native())));
  }
  return file;
}

int run_backup(const Invocation& invocation) {
  const fs::path path = file_to_write(invocation);
  // Even without the key it holds password hashes and rows.
  umask(S_IRWXG | S_IRWXO);
  OutputFile file(path, invocation.stop());
  fchmod(file.descriptor(), S_IRUSR | S_IWUSR);
  Call call = invocation.call();
  backup::ArchiveWriter archive(file.descriptor(), path, call);
  const backup::Contents contents = back_up(
      home_folder(),
      {.with_key = !invocation.has("--no-key"), .with_tables = !invocation.has("--no-tables")},
      archive, call);
  file.commit();
  print(fmt("Wrote {}, {}.\n", printable(path.native()), format_bytes(file_size(path))));
  print_lines(contents.sentences());
  if (contents.gaps.empty()) return exit_code::success;
  throw Error(ErrorCode::io, fmt("the backup was written, but is not whole. {}",
                                 printable(join(contents.gaps, " "))));
}

int run_restore(const Invocation& invocation) {
  const fs::path file = with_tilde_expanded(invocation.argument("FILE"));
  Call call = invocation.call();
  if (invocation.has("--check")) {
    print_lines(backup::check_backup(file, call).sentences());
    print("Every file in it is as it was written. Nothing was restored.\n");
    return exit_code::success;
  }
  const fs::path home = home_folder();
  const backup::Restored restored =
      backup::restore(file, home, {.replace = invocation.has("--replace")}, call);
  print_lines(restored.contents.sentences());
  print(fmt("Restored it into {}.\n", printable(home.native())));
  print_lines(restored.notes);
  return exit_code::success;
}

}  // namespace

Command backup_command() {
  return {
      .name = "backup",
      .summary = "Save the home folder and its tables in one file",
      .details =
          "The server and pipelines may go on meanwhile. The file is a tar that only you can "
          "read. It holds the secrets' key and the tables unless you leave them out.",
      .examples = {"streammill backup mill.tar", "streammill backup /backups --no-key"},
      .positionals = {{.name = "FILE",
                       .help = "Gzipped if it ends in .gz. In a folder, it is named by the time"}},
      .options = {{.name = "--no-key", .help = "Leave out the secrets' key"},
                  {.name = "--no-tables", .help = "Leave out the tables and their catalog"},
                  {.name = "--replace", .help = "Overwrite FILE once the new one is whole"}},
      .run = run_backup};
}

Command restore_command() {
  return {.name = "restore",
          .summary = "Fill the home folder from a backup",
          .details =
              "It checks the whole backup first, deletes nothing, and refuses while a server "
              "runs. Set STREAMMILL_HOME to restore into another folder.",
          .examples = {"streammill restore mill.tar --check", "streammill restore mill.tar"},
          .positionals = {{.name = "FILE", .help = "What `streammill backup` wrote"}},
          .options = {{.name = "--check", .help = "Only check it, and say what it holds"},
                      {.name = "--replace",
                       .help = "Move what is in the way to a folder within the home folder"}},
          .run = run_restore};
}

}  // namespace streammill::cli
