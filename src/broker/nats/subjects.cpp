#include "broker/nats/subjects.h"

#include <algorithm>

#include "base/text.h"

namespace streammill::nats {
namespace {

/// A server takes lines of 4,096 bytes, and a request's line holds more than the subject.
constexpr std::size_t longest_subject = 2048;
constexpr std::size_t longest_name = 255;

}  // namespace

bool is_subject(std::string_view text) {
  const auto breaks_a_line = [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; };
  if (text.empty() || text.size() > longest_subject || std::ranges::any_of(text, breaks_a_line)) {
    return false;
  }
  return is_utf8(text) && !text.starts_with('.') && !text.ends_with('.') &&
         !text.starts_with(">.") && text.find("..") == std::string_view::npos &&
         text.find(".>.") == std::string_view::npos;
}

bool is_name(std::string_view text) {
  return is_subject(text) && text.size() <= longest_name &&
         text.find_first_of(".*>/\\") == std::string_view::npos;
}

bool has_wildcard(std::string_view filter) {
  return std::ranges::any_of(split(filter, '.'),
                             [](const std::string& token) { return token == "*" || token == ">"; });
}

bool covers(std::string_view filter, std::string_view other) {
  const std::vector<std::string> wide = split(filter, '.');
  const std::vector<std::string> narrow = split(other, '.');
  for (std::size_t i = 0; i < std::min(wide.size(), narrow.size()); ++i) {
    if (wide[i] == ">") return true;
    if (narrow[i] == ">" || (wide[i] != "*" && wide[i] != narrow[i])) return false;
  }
  return wide.size() == narrow.size();
}

bool overlap(std::string_view left, std::string_view right) {
  const std::vector<std::string> one = split(left, '.');
  const std::vector<std::string> two = split(right, '.');
  for (std::size_t i = 0; i < std::min(one.size(), two.size()); ++i) {
    if (one[i] == ">" || two[i] == ">") return true;
    if (one[i] != "*" && two[i] != "*" && one[i] != two[i]) return false;
  }
  return one.size() == two.size();
}

}  // namespace streammill::nats
