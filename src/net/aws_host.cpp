#include "net/aws_host.h"

#include <algorithm>
#include <array>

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

}  // namespace

std::string aws_host(std::string_view service, std::string_view region) {
  const auto* own = std::ranges::find_if(partitions, [region](const Partition& partition) {
    return region.starts_with(partition.region_prefix);
  });
  return fmt("{}.{}.{}", service, region, own == partitions.end() ? "amazonaws.com" : own->domain);
}

}  // namespace streammill
