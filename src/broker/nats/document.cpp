#include "broker/nats/document.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace streammill::nats {

using Json = nlohmann::json;

Document::Document() : content_(std::make_shared<Json>(Json::object())) {}

Document::Document(std::string_view text) : Document() {
  // Copying a document recurses.
  constexpr int deepest = 32;
  const auto shallow = [](int depth, Json::parse_event_t, Json&) { return depth < deepest; };
  *content_ = Json::parse(text, shallow, false);
  if (content_->is_object()) return;
  throw Error(ErrorCode::broker,
              "the server answered with something other than a JSON object. "
              "Check that the address is a NATS server's client port.");
}

const Json& Document::at(std::string_view path) const {
  static const Json missing;
  const Json* value = content_.get();
  for (const std::string& name : split(path, '.')) {
    const auto found = value->find(name);
    if (found == value->end()) return missing;
    value = &*found;
  }
  return *value;
}

bool Document::has(std::string_view path) const { return !at(path).is_null(); }

std::int64_t Document::number(std::string_view path) const {
  constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max() / 2;
  const Json& value = at(path);
  if (!value.is_number_unsigned()) return 0;
  return static_cast<std::int64_t>(std::min(value.get<std::uint64_t>(), largest));
}

bool Document::flag(std::string_view path) const { return at(path) == true; }

std::string Document::text(std::string_view path) const {
  const Json& value = at(path);
  return value.is_string() ? value.get<std::string>() : "";
}

TimePoint Document::time(std::string_view path) const {
  std::string stamp = text(path);
  if (const std::size_t dot = stamp.find('.'); dot != std::string::npos) {
    const std::size_t end = std::min(stamp.find_first_of("Z+-", dot), stamp.size());
    if (const std::size_t finer = dot + 4; end > finer) stamp.erase(finer, end - finer);
  }
  // Go's zero time is in the year 1.
  return stamp < "1970" ? TimePoint() : parse_time(stamp, TimePoint());
}

std::vector<std::string> Document::texts(std::string_view path) const {
  std::vector<std::string> found;
  for (const Json& each : at(path)) {
    if (each.is_string()) found.push_back(each.get<std::string>());
  }
  return found;
}

Document Document::copy_of(const Json& value) {
  Document copy;
  if (value.is_object()) *copy.content_ = value;
  return copy;
}

Document Document::object(std::string_view path) const { return copy_of(at(path)); }

std::vector<Document> Document::objects(std::string_view path) const {
  std::vector<Document> found;
  for (const Json& each : at(path)) found.push_back(copy_of(each));
  return found;
}

Document& Document::set(std::string_view name, std::string_view value) {
  (*content_)[name] = value;
  return *this;
}

Document& Document::set(std::string_view name, std::int64_t value) {
  (*content_)[name] = static_cast<std::uint64_t>(value);
  return *this;
}

Document& Document::set(std::string_view name, const Document& value) {
  (*content_)[name] = *value.content_;
  return *this;
}

Document& Document::set_flag(std::string_view name, bool value) {
  (*content_)[name] = value;
  return *this;
}

std::string Document::dump() const { return json_text_of(*content_); }

}  // namespace streammill::nats
