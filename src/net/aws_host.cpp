#include "net/aws_host.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

/// A group of regions with a domain of its own.
struct Partition {
  std::string_view region_prefix;
  std::string_view domain;
};

constexpr auto partitions = std::to_array<Partition>({
    {.region_prefix = "cn-", .domain = "amazonaws.com.cn"},
    {.region_prefix = "eusc-", .domain = "amazonaws.eu"},
    {.region_prefix = "eu-isoe-", .domain = "cloud.adc-e.uk"},
    {.region_prefix = "us-iso-", .domain = "c2s.ic.gov"},
    {.region_prefix = "us-isob-", .domain = "sc2s.sgov.gov"},
    {.region_prefix = "us-isof-", .domain = "csp.hci.ic.gov"},
});

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : std::string(trim(value));
}

}  // namespace

std::string aws_host(std::string_view service, std::string_view region) {
  const auto* own = std::ranges::find_if(partitions, [region](const Partition& partition) {
    return region.starts_with(partition.region_prefix);
  });
  return fmt("{}.{}.{}", service, region, own == partitions.end() ? "amazonaws.com" : own->domain);
}

std::string aws_endpoint(std::string_view service, std::string given) {
  if (!given.empty() || lower_case(variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")) == "true") {
    return given;
  }
  const std::string for_all = "AWS_ENDPOINT_URL";
  std::string own = for_all + '_';
  for (const char letter : service) own += static_cast<char>(std::toupper(letter));
  const std::string name = variable(own).empty() ? for_all : own;
  std::string url = variable(name);
  // Errors quote the address, so it must hold no password.
  const bool is_web = url.starts_with("http://") || url.starts_with("https://");
  if (url.empty() || (is_web && url.find('@') == std::string::npos)) return url;
  throw Error(
      ErrorCode::invalid_config,
      fmt("{} is not an http:// or https:// URL without a user. Correct it, or unset it.", name));
}

}  // namespace streammill
