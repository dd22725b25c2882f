#include "message/naming.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"

namespace streammill {
namespace {

/// Removes the first number of an offset, and gives it in a form that sorts.
std::pair<std::size_t, std::string_view> take_number(std::string_view& offset) {
  const std::string_view number = offset.substr(0, offset.find(':'));
  offset.remove_prefix(std::min(number.size() + 1, offset.size()));
  return {number.size(), number};
}

}  // namespace

std::string Naming::partition_name(PartitionId partition) const {
  const std::string number = std::to_string(partition);
  const std::size_t zeros = partition_digits - std::min(partition_digits, number.size());
  return std::string(partition_prefix).append(zeros, '0').append(number);
}

std::optional<PartitionId> parse_partition(std::string_view text) {
  const std::string name = lower_case(trim(text));
  std::string_view digits = name;
  const std::size_t letters = digits.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  if (letters != 0 && letters != std::string_view::npos && digits[letters] == '-') {
    digits.remove_prefix(letters + 1);
  }
  const auto partition = to_number<PartitionId>(digits);
  return partition >= 0 ? partition : std::nullopt;
}

bool offset_precedes(std::string_view left, std::string_view right) {
  while (!left.empty() || !right.empty()) {
    const auto first = take_number(left);
    const auto second = take_number(right);
    if (first != second) return first < second;
  }
  return false;
}

}  // namespace streammill
