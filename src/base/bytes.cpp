#include "base/bytes.h"

#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace streammill {

std::size_t parse_bytes(std::string_view text) {
  const std::string_view given = trim(text);
  double amount = 0;
  const auto [rest, status] =
      std::from_chars(std::to_address(given.begin()), std::to_address(given.end()), amount);
  const std::string unit = lower_case(trim({rest, std::to_address(given.end())}));
  double scale = unit.empty() || unit == "b" ? 1 : 0;
  int power = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    if (unit == prefix + "b") scale = std::pow(1000, power);
    if (unit == prefix || unit == prefix + "i" || unit == prefix + "ib")
      scale = std::pow(1024, power);
    ++power;
  }
  const double bytes = amount * scale;
  if (status != std::errc{} || std::isnan(bytes) || bytes < 1 || bytes > 1e18) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} is not a size. Write it like '512MB' or '4GiB'.", in_quotes(text)));
  }
  return static_cast<std::size_t>(bytes);
}

std::string format_bytes(std::size_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= kibibyte && unit + 1 < units.size(); ++unit) amount /= kibibyte;
  return fmt("{:.{}f} {}", amount, amount == std::floor(amount) ? 0 : 1, units.at(unit));
}

}  // namespace streammill
