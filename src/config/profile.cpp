#include "config/profile.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "config/profile_fields.h"

namespace streammill {
namespace {

nlohmann::ordered_json typed(const Field& field, const std::string& text) {
  switch (field.kind) {
    case FieldKind::count:
    case FieldKind::days:
    case FieldKind::flag:
      return nlohmann::ordered_json::parse(text);
    case FieldKind::topics:
    case FieldKind::urls:
      return split(text, ',');
    default:
      return text;
  }
}

}  // namespace

std::string Profile::get(std::string_view field) const {
  const auto found = fields.find(field);
  return found == fields.end() ? "" : found->second;
}

std::map<std::string, std::string> Profile::group(std::string_view name) const {
  const std::string prefix = fmt("{}.", name);
  std::map<std::string, std::string> members;
  for (const auto& [field, value] : fields) {
    if (field.starts_with(prefix)) members.emplace(field.substr(prefix.size()), value);
  }
  return members;
}

TopicDefaults Profile::topic_defaults() const {
  TopicDefaults defaults;
  if (has("default_partitions")) defaults.partitions = std::stoi(get("default_partitions"));
  if (has("default_replication_factor")) {
    defaults.replication_factor = std::stoi(get("default_replication_factor"));
  }
  if (has("default_retention_days")) {
    constexpr double day_ms = 86'400'000;
    const double days = nlohmann::ordered_json::parse(get("default_retention_days"));
    defaults.retention = Duration(days < 0 ? -1 : std::llround(days * day_ms));
  }
  return defaults;
}

ProducerDefaults Profile::producer_defaults() const {
  ProducerDefaults defaults;
  if (has("compression")) defaults.compression = get("compression");
  if (has("acks")) defaults.acks = get("acks");
  defaults.auto_create_on_write = get("auto_create_on_write") == "true";
  return defaults;
}

std::vector<std::string> Profile::bootstrap_topics() const {
  if (!has("bootstrap_topics")) return {};
  return split(get("bootstrap_topics"), ',');
}

std::string Profile::address() const {
  for (const char* field : {"bootstrap_servers", "service_url", "servers", "endpoint_url"}) {
    if (has(field)) return get(field);
  }
  return get("region");
}

nlohmann::ordered_json to_document(const Profile& profile) {
  nlohmann::ordered_json document{{"type", name_of(profile.type)}};
  for (const Field* field : fields_of(profile.type)) {
    if (profile.has(field->name)) document[field->name] = typed(*field, profile.get(field->name));
  }
  for (const std::string_view group : {client_settings_group, registry_settings_group}) {
    for (const auto& [name, value] : profile.group(group)) document[group][name] = value;
  }
  return document;
}

}  // namespace streammill
