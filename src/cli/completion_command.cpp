#include <map>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"

namespace streammill::cli {
namespace {

// None of them knows a command, so none goes stale, and none evaluates what it is told.

constexpr std::string_view bash_script = R"script(_streammill() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } < <(command streammill __complete bash "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  if [[ $kind == files ]]; then compopt -o default; fi
}
complete -F _streammill streammill
)script";

constexpr std::string_view zsh_script = R"script(#compdef streammill
_streammill() {
  local -a lines found
  local line typed=${(Q)PREFIX}
  [[ -n $compstate[quote] ]] && typed=
  lines=("${(@f)$(command streammill __complete words "${(@Q)words[2,CURRENT-1]}" "$typed" 2>/dev/null)}")
  if [[ $lines[1] == files ]]; then
    compset -P '--[^=]#='
    _files
    return
  fi
  for line in "${(@)lines[2,-1]}"; do
    line=${${line//\\/\\\\}//:/\\:}
    found+=("${line/$'\t'/:}")
  done
  _describe streammill found
}
if [[ $funcstack[1] == _streammill ]]; then
  _streammill "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _streammill streammill
fi
)script";

constexpr std::string_view fish_script = R"script(function __streammill
    set -l before (commandline --tokenize --current-process --cut-at-cursor)
    set -e before[1]
    set -l token (commandline --current-token --cut-at-cursor)
    set -l typed (string unescape -- "$token")
    set -l lines (command streammill __complete words $before "$typed" 2>/dev/null)
    if test "$lines[1]" = files
        # A command that has no completions gets fish's own for files.
        complete --do-complete "__streammill_files $token"
    else
        string join -- \n $lines[2..]
    end
end
complete --command streammill --erase
complete --command streammill --no-files --arguments '(__streammill)'
)script";

int print_script(const Invocation& invocation) {
  const std::map<std::string, std::string_view> scripts{
      {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
  const std::string& shell = invocation.argument("bash|zsh|fish");
  const auto found = scripts.find(lower_case(shell));
  if (found == scripts.end()) {
    throw Error(ErrorCode::invalid_argument,
                fmt("there is no completion for {}. Choose bash, zsh or fish.", in_quotes(shell)));
  }
  print(found->second);
  return exit_code::success;
}

}  // namespace

Command completion_command() {
  return {
      .name = "completion",
      .summary = "Print the script that makes Tab complete commands, options and names",
      .details = "Put your shell's line below in its start-up file.",
      .examples = {"source <(streammill completion bash)", "source <(streammill completion zsh)",
                   "streammill completion fish | source"},
      .positionals = {{.name = "bash|zsh|fish", .help = "Your shell"}},
      .run = print_script};
}

}  // namespace streammill::cli
