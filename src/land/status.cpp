#include "land/status.h"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace streammill::land {

nlohmann::ordered_json Status::to_json() const {
  using Json = nlohmann::ordered_json;
  constexpr std::array states{"starting", "running", "waiting", "finished"};
  return {{"state", states.at(static_cast<std::size_t>(state))},
          {"trouble", is_utf8(trouble) ? trouble : printable(trouble)},
          {"messages", messages},
          {"rows", rows},
          {"rejected", rejected},
          {"rescued", rescued},
          {"commits", commits},
          {"gaps", gaps},
          {"last_commit", last_commit ? Json(format_time(*last_commit)) : Json()},
          {"duration_ms", elapsed.count()},
          {"messages_per_second", std::round(messages_per_second * 10) / 10},
          {"lag_messages", lag_messages ? Json(*lag_messages) : Json()},
          {"lag_ms", lag.count()}};
}

std::string Status::text() const {
  if (state == State::starting) return "starting";
  std::vector<std::string> parts{
      fmt("{} in {}", counted(messages, "message"), counted(commits, "commit"))};
  if (rejected > 0) parts.push_back(fmt("{} rejected", with_commas(rejected)));
  if (rescued > 0) parts.push_back(fmt("{} rescued", with_commas(rescued)));
  if (gaps > 0) parts.push_back(fmt("{} skipped", counted(gaps, "gap")));
  if (state == State::finished) {
    parts.push_back(format_duration(elapsed));
  } else if (state == State::waiting) {
    parts.emplace_back("waiting");
  } else {
    parts.push_back(fmt("{}/s", with_commas(std::llround(messages_per_second))));
    parts.push_back(lag_messages
                        ? fmt("lag {} ({})", with_commas(*lag_messages), format_duration(lag))
                        : fmt("lag {}", format_duration(lag)));
  }
  return join(parts, ", ");
}

}  // namespace streammill::land
