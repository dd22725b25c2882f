#pragma once

#include <span>
#include <string>
#include <vector>

namespace streammill::cli {

struct Suggestion {
  /// The whole word, unquoted.
  std::string word;
  std::string meaning;
};

struct Suggestions {
  std::vector<Suggestion> words;
  /// Whether the shell should offer its own names of files.
  bool files = false;
};

/// What may take the place of `typed`, after the words that follow "streammill". A value's name in
/// the table of commands says what it is: FILE, PROFILE and the like, or choices as in json|yaml.
Suggestions suggest(std::span<const std::string> before, const std::string& typed);

}  // namespace streammill::cli
