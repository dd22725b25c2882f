#include "server/routes/setup.h"

#include "codec/decode_options.h"
#include "codec/typed/given_schema.h"
#include "server/refusal.h"

namespace streammill::server {
namespace {

GivenSchema given_schema(const Json& document, Role role) {
  GivenSchema given{.text = document.value(argument_for(role, "schema"), ""),
                    .message = document.value(argument_for(role, "message"), "")};
  if (!given.text.empty()) given.form = GivenSchema::Form::content;
  return given;
}

watch::Limits limits_in(const Json& document) {
  watch::Limits limits{.topics = document.at("topics"),
                       .per_person = document.at("per_person"),
                       .confirm_after = std::nullopt};
  if (const Json& seconds = document.at("confirm_after_seconds"); !seconds.is_null()) {
    limits.confirm_after = std::chrono::seconds(seconds.get<std::int64_t>());
  }
  return limits;
}

}  // namespace

Setup Setup::load(Store& store, const Setup& earlier) {
  Setup setup;
  for (const auto& row : store.run("select name, document from profiles")) {
    setup.profiles.emplace(row[0], row[1]);
  }
  for (const auto& row : store.run("select profile, topic, settings, pinned from enabled_topics")) {
    const watch::StreamId id{.profile = row[0], .topic = row[1]};
    EnabledTopic topic{.document = Json::parse(row[2])};
    if (row[3] == "1") topic.pinned_by = topic.document.value("pinned_by", "");
    topic.document.erase("pinned_by");
    const auto known = earlier.topics.find(id);
    topic.settings = known != earlier.topics.end() && known->second.document == topic.document
                         ? known->second.settings
                         : topic_settings_in(topic.document);
    setup.topics.emplace(id, std::move(topic));
  }
  for (const auto& row :
       store.run("select value from server_settings where name = 'stream_limits'")) {
    setup.limits = limits_in(Json::parse(row[0]));
  }
  return setup;
}

const EnabledTopic& Setup::topic(const watch::StreamId& id) const {
  const auto found = topics.find(id);
  if (found == topics.end()) throw not_found("enabled topic", id.topic);
  return found->second;
}

std::map<std::string, watch::TopicSettings> Setup::topics_of(const std::string& profile) const {
  std::map<std::string, watch::TopicSettings> found;
  for (auto each = topics.lower_bound({.profile = profile});
       each != topics.end() && each->first.profile == profile; ++each) {
    found.emplace(each->first.topic, each->second.settings);
  }
  return found;
}

void Setup::require_profile(const std::string& profile) const {
  if (!profiles.contains(profile)) throw not_found("profile", profile);
}

Schema topic_settings_schema() {
  const Schema format =
      Schema::choice({"auto", "json", "avro", "protobuf", "text", "bytes"}).optional();
  const Schema schema =
      Schema::text().about("The text of a schema, for messages that no registry accounts for.");
  const Schema message = Schema::text().about("Which of a Protobuf schema's messages.");
  return Schema::object({{"row_budget", Schema::integer().between(1, 10'000'000'000).optional()},
                         {"byte_budget", Schema::integer().between(1, 1LL << 42U).optional()},
                         {"format", format},
                         {"schema", schema.optional()},
                         {"message", message.optional()},
                         {"key_format", format},
                         {"key_schema", schema.optional()},
                         {"key_message", message.optional()}})
      .named("TopicSettings");
}

watch::TopicSettings topic_settings_in(const Json& document) {
  DecodeOptions decode{
      .format = parse_format(document.value("format", "auto"), "format"),
      .key_format = parse_format(document.value("key_format", "auto"), "key_format")};
  decode.set_schemas(given_schema(document, Role::value), given_schema(document, Role::key));
  watch::TopicSettings settings{.format = decode.format,
                                .key_format = decode.key_format,
                                .schema = decode.schema,
                                .key_schema = decode.key_schema,
                                .columns = document.value("columns", "")};
  settings.row_budget = document.value("row_budget", settings.row_budget);
  settings.byte_budget = document.value("byte_budget", settings.byte_budget);
  settings.validate();
  return settings;
}

Schema limits_schema() {
  const Schema count = Schema::integer().between(0, 1000);
  return Schema::object(
             {{"topics", count.about("Topics consumed at once, on all profiles together.")},
              {"per_person", count.about("How many of those one person may have started.")},
              {"confirm_after_seconds",
               Schema::integer()
                   .between(1, 31'536'000)
                   .nullable()
                   .about(
                       "How long a stream runs until somebody confirms it. Null for no limit.")}})
      .named("StreamLimits");
}

Json to_json(const watch::Limits& limits) {
  return {{"topics", limits.topics},
          {"per_person", limits.per_person},
          {"confirm_after_seconds",
           limits.confirm_after ? Json(limits.confirm_after->count() / 1000) : Json()}};
}

void save_topic(Store& store, const watch::StreamId& id, const Json& document) {
  // The profile may have gone while the topic was analysed.
  if (store.run("select 1 from profiles where name = ?", {id.profile}).empty()) {
    throw not_found("profile", id.profile);
  }
  store.run(
      "insert into enabled_topics (profile, topic, settings) values (?, ?, ?) on conflict do "
      "update set settings = json_patch(excluded.settings, json_object('pinned_by', settings ->> "
      "'pinned_by'))",
      {id.profile, id.topic, document.dump()});
}

void remove_topic(Store& store, const watch::StreamId& id) {
  store.run("delete from enabled_topics where profile = ? and topic = ?", {id.profile, id.topic});
}

void save_pin(Store& store, const watch::StreamId& id, const std::optional<std::string>& person) {
  store.run(
      "update enabled_topics set pinned = ?, settings = json_set(settings, '$.pinned_by', ?) "
      "where profile = ? and topic = ?",
      {std::int64_t{person ? 1 : 0}, person.value_or(""), id.profile, id.topic});
}

void save_limits(Store& store, const Json& limits) {
  store.run("insert or replace into server_settings values ('stream_limits', ?)", {limits.dump()});
}

}  // namespace streammill::server
