#include "jobs/report.h"

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "jobs/files.h"
#include "jobs/log.h"
#include "jobs/stored.h"

namespace streammill::jobs {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, std::int64_t Progress::*>, 6> counts{{
    {"messages", &Progress::messages},
    {"rows", &Progress::rows},
    {"rejected", &Progress::rejected},
    {"rescued", &Progress::rescued},
    {"commits", &Progress::commits},
    {"gaps", &Progress::gaps},
}};

std::optional<std::int64_t> number_in(const Json& object, const char* name) {
  if (!object.contains(name) || !object.at(name).is_number()) return std::nullopt;
  return object.at(name).get<std::int64_t>();
}

std::string text_in(const Json& object, const char* name) {
  if (!object.contains(name) || !object.at(name).is_string()) return "";
  return printable_lines(trim(object.at(name).get_ref<const std::string&>()));
}

}  // namespace

Progress Progress::from_json(const Json& object) {
  Progress progress{.last_commit = time_in(object.value("last_commit", Json()))};
  for (const auto& [name, count] : counts) progress.*count = number_in(object, name).value_or(0);
  return progress;
}

Json Progress::to_json() const {
  Json object{{"last_commit", stored_time(last_commit)}};
  for (const auto& [name, count] : counts) object[name] = this->*count;
  return object;
}

void Progress::add(const Progress& later) {
  for (const auto& [name, count] : counts) this->*count += later.*count;
  if (later.last_commit) last_commit = later.last_commit;
}

std::optional<Report> read_report(const std::filesystem::path& file) {
  try {
    const TimePoint written = time_written(file);
    std::ifstream stream(file);
    const Json object = Json::parse(stream);
    return Report{.written = written,
                  .state = text_in(object, "state"),
                  .progress = Progress::from_json(object),
                  .lag_messages = number_in(object, "lag_messages"),
                  .lag = Duration(number_in(object, "lag_ms").value_or(0)),
                  .busy = Duration(number_in(object, "busy_ms").value_or(0)),
                  .trouble = text_in(object, "trouble"),
                  .error = text_in(object, "error")};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace streammill::jobs
