#include "watch/refusal.h"

#include <utility>

#include "base/text.h"

namespace streammill::watch {
namespace {

std::string refusal(NoSlot::Limit limit, int allowed, const std::vector<Holder>& holders,
                    const std::function<bool(const StreamId&)>& may_see) {
  const bool is_own = limit == NoSlot::Limit::person;
  const std::string rule =
      fmt("{} {} at once", is_own ? "one person may start" : "this install runs",
          counted(allowed, "stream"));
  if (holders.empty()) {
    return fmt("{}, and this needs more. Ask an administrator to raise the limit.", rule);
  }
  std::vector<std::string> held;
  held.reserve(holders.size());
  for (const Holder& holder : holders) {
    held.push_back(fmt("{}, {} by {}",
                       may_see(holder.id) ? fmt("{} on {}", in_quotes(holder.id.topic),
                                                in_quotes(holder.id.profile))
                                          : "a topic",
                       holder.pinned ? "pinned" : "started", printable(holder.started_by)));
  }
  const std::string list = join(held, "; ");
  if (is_own) return fmt("{}, and you have: {}. Stop one, or let it pause.", rule, list);
  if (std::cmp_less(holders.size(), allowed)) {
    return fmt("{}, and too few slots are free: {}. Ask one of them to stop theirs.", rule, list);
  }
  return fmt("all {} in use: {}. Ask one of them to stop theirs.", counted(allowed, "stream slot"),
             list);
}

}  // namespace

NoSlot::NoSlot(Limit limit, int allowed, std::vector<Holder> holders)
    : Error(ErrorCode::limit_exceeded,
            refusal(limit, allowed, holders, [](const StreamId&) { return false; })),
      limit_(limit),
      allowed_(allowed),
      holders_(std::make_shared<const std::vector<Holder>>(std::move(holders))) {}

std::string NoSlot::message(const std::function<bool(const StreamId&)>& may_see) const {
  return refusal(limit_, allowed_, *holders_, may_see);
}

}  // namespace streammill::watch
