#include <arrow/table.h>

#include <filesystem>

#include "base/small_file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output/output.h"
#include "cli/selection_options.h"
#include "engine/client.h"
#include "read/follow.h"

namespace streammill::cli {
namespace {

/// The position in a file, replaced whole each time that it moves.
class PositionFile {
 public:
  explicit PositionFile(std::optional<std::string> name) : name_(std::move(name)) {
    if (name_ && std::filesystem::exists(*name_)) {
      saved_ = read_small_file(*name_, 16 * mebibyte, "the position file");
    }
  }

  [[nodiscard]] const std::optional<std::string>& saved() const { return saved_; }

  void save(const std::string& position) {
    if (!name_ || saved_ == position + "\n") return;
    saved_ = position + "\n";
    OutputFile file(*name_, {});
    file.write(*saved_);
    file.commit();
  }

 private:
  std::optional<std::string> name_;
  std::optional<std::string> saved_;
};

int run(const Invocation& invocation) {
  ReadOptions options = read_options_from(invocation);
  options.selection.topic = invocation.argument("TOPIC");
  const std::optional<Duration> length = invocation.duration("--for");
  PositionFile position(invocation.value("--position-file"));
  Output output(invocation);
  if (output.format() != OutputFormat::jsonl && output.format() != OutputFormat::table) {
    throw Error(ErrorCode::invalid_argument,
                "columns may change while a topic is followed, so --output is table or jsonl.");
  }

  Client client(invocation.argument("PROFILE"));
  Call opening = invocation.call();
  const std::unique_ptr<FollowStream> stream = client.follow(options, position.saved(), opening);
  position.save(stream->position());
  Call call({.stop = invocation.stop()});
  while (!stream->ended() && (!length || call.elapsed() < *length)) {
    const auto rows = stream->next(Duration(250), call);
    warn(stream->take_warning());
    if (rows->num_rows() > 0) output.write_messages(*rows, "");
    stream->accept();
    position.save(stream->position());
  }
  return exit_code::success;
}

}  // namespace

Command follow_command() {
  std::vector<Option> options = with_selection_options(
      {{.name = "--for", .value = "TIME", .help = "Stop after this long, as in 30s"},
       {.name = "--position-file",
        .value = "PATH",
        .help = "Go on from the position in this file, and keep it up to date"},
       {.name = "--output",
        .value = "table|jsonl",
        .help = "Default: table on a terminal, jsonl in a pipe",
        .alias = "-o"}});
  std::erase_if(options, [](const Option& option) {
    return option.name == "--since" || option.name == "--until" || option.name == "--where";
  });
  std::ranges::find(options, "--offset", &Option::name)->help =
      "Without a position: latest (only new messages) or earliest";
  return {
      .name = "follow",
      .summary = "Show a topic's messages as they arrive",
      .details = "Warns of messages that were missed, or may have been, since a stored position.",
      .examples = {"streammill follow prod orders --columns order_id,amount",
                   "streammill follow prod orders --position-file orders.at --for 1m >> all.jsonl"},
      .positionals = {profile_positional(), topic_positional()},
      .options = options,
      .run = run,
  };
}

}  // namespace streammill::cli
