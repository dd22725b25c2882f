#include "cli/completion/answer.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/completion/bash_line.h"
#include "cli/completion/suggest.h"
#include "cli/console.h"

namespace streammill::cli {
namespace {

std::string heading(const Suggestions& found) { return found.files ? "files\n" : "words\n"; }

Suggestions suggest_last(std::span<const std::string> words) {
  return suggest(words.first(words.size() - 1), words.back());
}

std::string for_bash(std::string_view text, std::string_view tail) {
  const BashLine line(text);
  if (line.words.size() < 2 || !text.ends_with(tail)) return "";
  const BashLine kept(text.substr(0, text.size() - tail.size()));
  const Suggestions found = suggest_last(std::span(line.words).subspan(1));
  std::string answer = heading(found);
  for (const Suggestion& each : found.words) {
    answer += kept.quoted(each.word.substr(kept.words.back().size())) + "\n";
  }
  return answer;
}

std::string for_words(std::span<const std::string> words) {
  const Suggestions found = suggest_last(words);
  std::string answer = heading(found);
  for (const Suggestion& each : found.words) {
    answer += each.word + (each.meaning.empty() ? "" : "\t" + each.meaning) + "\n";
  }
  return answer;
}

}  // namespace

void answer_shell(std::span<const std::string> words) {
  try {
    if (words.size() < 3) _exit(exit_code::usage);
    print(words[1] == "bash" ? for_bash(words[2], words.back()) : for_words(words.subspan(2)));
    _exit(exit_code::success);
  } catch (const std::exception&) {
    _exit(exit_code::failure);
  }
}

}  // namespace streammill::cli
