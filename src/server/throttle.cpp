#include "server/throttle.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "net/ip_address.h"
#include "server/refusal.h"

namespace streammill::server {
namespace {

std::array<std::pair<std::string, std::size_t>, 3> limits_for(const std::string& name,
                                                              const std::string& address) {
  // One IPv6 subscriber has a whole /64.
  const auto parsed = IpAddress::parse(address);
  const std::string source = parsed && !parsed->is_v4() ? parsed->prefix(64).text() : address;
  return {{{fmt("both {} {}", source, lower_case(name)), Throttle::for_name_and_address},
           {fmt("address {}", source), Throttle::for_address},
           {fmt("name {}", lower_case(name)), Throttle::for_name}}};
}

}  // namespace

void Throttle::charge(const std::string& name, const std::string& address, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, times] : failures_) times.erase(times.begin(), times.upper_bound(now - window));
  std::erase_if(failures_, [](const auto& entry) { return entry.second.empty(); });

  const auto limits = limits_for(name, address);
  TimePoint free = now;
  for (const auto& [key, limit] : limits) {
    const auto found = failures_.find(key);
    if (found != failures_.end() && found->second.size() >= limit) {
      free = std::max(free, *found->second.begin() + window);
    }
  }
  if (free > now) {
    throw Refusal(
        Status::too_many_requests, "too_many_attempts",
        fmt("there have been too many wrong passwords. Try again in {}.",
            counted(std::chrono::ceil<std::chrono::minutes>(free - now).count(), "minute")),
        {{"retry_after", std::chrono::ceil<std::chrono::seconds>(free - now).count()}});
  }
  for (const auto& [key, limit] : limits) failures_[key].insert(now);
}

void Throttle::refund(const std::string& name, const std::string& address, TimePoint then) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, limit] : limits_for(name, address)) {
    std::multiset<TimePoint>& times = failures_[key];
    if (const auto found = times.find(then); found != times.end()) times.erase(found);
  }
}

}  // namespace streammill::server
