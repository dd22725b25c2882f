#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/store.h"
#include "server/access.h"
#include "server/schema.h"
#include "watch/settings.h"

namespace streammill::server {

struct EnabledTopic {
  /// As stored: the fields of topic_settings_schema() that were given, and `columns`.
  Json document;
  watch::TopicSettings settings;
  /// The administrator who pinned it.
  std::optional<std::string> pinned_by;
};

/// What the store says about watching, at one moment.
struct Setup {
  /// Each profile's stored text, to tell when it changes.
  std::map<std::string, std::string> profiles;
  std::map<watch::StreamId, EnabledTopic> topics;
  watch::Limits limits;

  /// Takes what has not changed from `earlier`, as a schema is slow to compile.
  static Setup load(Store& store, const Setup& earlier);

  [[nodiscard]] bool shows(const Caller& caller, const watch::StreamId& id) const {
    return caller.sees_profile(id.profile) && topics.contains(id);
  }
  /// One that is not enabled is refused just as one that does not exist.
  [[nodiscard]] const EnabledTopic& topic(const watch::StreamId& id) const;
  [[nodiscard]] std::map<std::string, watch::TopicSettings> topics_of(
      const std::string& profile) const;
  void require_profile(const std::string& profile) const;
};

/// How a topic is decoded and how much is kept. Every field is optional.
Schema topic_settings_schema();
/// Throws for a bad budget or schema. It never takes a schema's text for a file's name.
watch::TopicSettings topic_settings_in(const Json& document);

Schema limits_schema();
Json to_json(const watch::Limits& limits);

/// Adds or replaces it. A pin stays.
void save_topic(Store& store, const watch::StreamId& id, const Json& document);
void remove_topic(Store& store, const watch::StreamId& id);
void save_pin(Store& store, const watch::StreamId& id, const std::optional<std::string>& person);
/// `limits` fits limits_schema().
void save_limits(Store& store, const Json& limits);

}  // namespace streammill::server
