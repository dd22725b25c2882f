#include "cli/completion/bash_line.h"

namespace streammill::cli {
namespace {

constexpr std::string_view special_in_double_quotes = "$`\"\\";
constexpr std::string_view special = " !\"#$&'()*;<>?[\\]^`{|}~";

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

BashLine::BashLine(std::string_view text) {
  bool in_word = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && is_among(letter, " \t\n")) {
      if (in_word) words.emplace_back();
      in_word = false;
      continue;
    }
    in_word = true;
    if (letter == '\\' && quote != '\'') {
      if (++i == text.size()) return;
      if (quote == '"' && !is_among(text[i], special_in_double_quotes)) words.back() += letter;
      words.back() += text[i];
    } else if (quote == 0 && is_among(letter, "'\"")) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
}

std::string BashLine::quoted(std::string_view text) const {
  std::string typed;
  for (const char letter : text) {
    // Neither can be escaped within its quotes, which are closed for it and opened again.
    if ((quote == '\'' && letter == '\'') || (quote == '"' && letter == '!')) {
      typed += {quote, '\\', letter, quote};
      continue;
    }
    if (quote != '\'' && is_among(letter, quote == 0 ? special : special_in_double_quotes)) {
      typed += '\\';
    }
    typed += letter;
  }
  // Bash adds no closing quote after text that ends in one.
  if (quote != 0 && typed.ends_with(quote)) typed += quote;
  return typed;
}

}  // namespace streammill::cli
