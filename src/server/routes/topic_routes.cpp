#include <arrow/table.h>

#include <algorithm>

#include "base/text.h"
#include "engine/client.h"
#include "server/routes/context.h"
#include "server/routes/polling.h"
#include "server/routes/results.h"
#include "server/routes/stream_schemas.h"
#include "watch/discretion.h"

namespace streammill::server {
namespace {

constexpr std::int64_t usual_messages = 50;
constexpr std::int64_t most_messages = 1000;
constexpr std::size_t most_message_bytes = 32 * mebibyte;
constexpr auto decoding_fields = std::to_array<const char*>(
    {"format", "schema", "message", "key_format", "key_schema", "key_message"});

/// A broker's own errors suggest other topics, and say how the profile connects.
template <class Question>
auto ask_broker(const Request& request, const std::string& topic, const Question& question) {
  try {
    Client client(request.text("profile"));
    return question(client);
  } catch (const Error&) {
    std::rethrow_exception(
        watch::discreet_exception({.is_confidential = !request.caller.has(Need::admin)}, topic));
  }
}

Json describe(Context& context, const watch::StreamId& id, const EnabledTopic& topic) {
  Json settings{{"row_budget", topic.settings.row_budget},
                {"byte_budget", topic.settings.byte_budget},
                {"format", name_of(topic.settings.format)},
                {"key_format", name_of(topic.settings.key_format)}};
  settings.update(topic.document);
  settings.erase("columns");
  watch::Hub& hub = context.streams.hub();
  return {{"name", id.topic},
          {"settings", settings},
          {"ceiling", topic.settings.ceiling()},
          {"pinned", topic.pinned_by.has_value()},
          {"columns", watch::describe_columns(*hub.columns(id, topic.settings))},
          {"stream", hub.status(id).to_json()}};
}

Reply list_enabled(Context& context, Request& request) {
  const std::string profile = request.text("profile");
  const auto setup = context.streams.setup();
  setup->require_profile(profile);
  Json topics = Json::array();
  for (const auto& [id, topic] : setup->topics) {
    if (id.profile == profile) topics.push_back(describe(context, id, topic));
  }
  return Reply(topics);
}

Reply list_available(Context& context, Request& request) {
  const std::string profile = request.text("profile");
  const auto setup = context.streams.setup();
  setup->require_profile(profile);
  Json topics = Json::array();
  for (const std::string& name :
       ask_broker(request, "", [&](Client& client) { return client.topics(request.call); })) {
    topics.push_back(
        {{"name", name}, {"enabled", setup->topics.contains({.profile = profile, .topic = name})}});
  }
  return Reply(topics);
}

/// The topic's stored settings, if it has any, with the request's on top.
Json wanted_document(const Setup& setup, const Request& request) {
  const watch::StreamId id = stream_in(request);
  setup.require_profile(id.profile);
  if (const std::size_t most = MemoryBudget::default_limit();
      request.body.value("byte_budget", std::size_t{0}) > most) {
    throw Error(ErrorCode::invalid_argument,
                fmt("byte_budget is more than the {} that this server may use. Lower it.",
                    format_bytes(most)));
  }
  Json document = setup.topics.contains(id) ? setup.topic(id).document : Json::object();
  document.update(request.body);
  document.erase("analyse");
  return document;
}

Reply analyse(Context& context, Request& request) {
  const auto settings = topic_settings_in(wanted_document(*context.streams.setup(), request));
  return Reply(context.streams.hub().analyse(stream_in(request), settings, request.call).to_json());
}

Reply enable(Context& context, Request& request) {
  const watch::StreamId id = stream_in(request);
  const auto setup = context.streams.setup();
  Json document = wanted_document(*setup, request);
  const watch::TopicSettings settings = topic_settings_in(document);
  const auto is_changed = [&](const char* field) {
    const std::string usual = std::string_view(field).ends_with("format") ? "auto" : "";
    return document.value(field, usual) != setup->topic(id).document.value(field, usual);
  };
  // A budget can be changed while the broker is down.
  if (!setup->topics.contains(id) || request.body.value("analyse", false) ||
      std::ranges::any_of(decoding_fields, is_changed)) {
    document["columns"] = context.streams.hub().analyse(id, settings, request.call).saved_columns;
  }
  context.streams.change([&](Store& store) { save_topic(store, id, document); });
  request.audit.detail =
      fmt("{}, {}", counted(settings.row_budget, "row"), format_bytes(settings.byte_budget));
  return Reply(describe(context, id, context.streams.setup()->topic(id)));
}

Reply disable(Context& context, Request& request) {
  const watch::StreamId id = stream_in(request);
  std::ignore = context.streams.setup()->topic(id);
  context.streams.change([&](Store& store) { remove_topic(store, id); });
  return {};
}

/// JSON's strings are Python's too.
std::string python_for(const watch::StreamId& id, const Json& document, std::int64_t limit) {
  std::string arguments = fmt("{}, limit={}", Json(id.topic).dump(), limit);
  for (const char* field : decoding_fields) {
    const std::string value = document.value(field, "");
    if (!value.empty() && value != "auto") arguments += fmt(", {}={}", field, Json(value).dump());
  }
  return fmt("import streammill as sm\n\ndf = sm.stream({}).read({})\n", Json(id.profile).dump(),
             arguments);
}

Reply newest_messages(Context& context, Request& request) {
  const watch::StreamId id = stream_in(request);
  const auto setup = context.streams.setup();
  const EnabledTopic& topic = setup->topic(id);
  const std::int64_t limit = request.parameters.value("limit", usual_messages);
  const ReadOptions options{.selection = {.topic = id.topic, .limit = limit},
                            .decode = {.format = topic.settings.format,
                                       .key_format = topic.settings.key_format,
                                       .schema = topic.settings.schema,
                                       .key_schema = topic.settings.key_schema},
                            .max_memory_bytes = most_message_bytes};
  const ReadResult read = ask_broker(
      request, id.topic, [&](Client& client) { return client.read(options, request.call); });
  const std::string warning = watch::without_suggestions(read.warning);
  return Reply::written(
      result_text(read.table.get(), {{"truncated", false},
                                     {"warnings", warning.empty() ? Json::array() : Json{warning}},
                                     {"python", python_for(id, topic.document, limit)}}));
}

Schema topic_schema() {
  return Schema::object(
             {{"name", Schema::text()},
              {"settings", topic_settings_schema()},
              {"ceiling", Schema::number().about("Messages a second, above which it is sampled.")},
              {"pinned", Schema::boolean()},
              {"columns", Schema::list(column_schema())},
              {"stream", stream_schema()}})
      .named("Topic");
}

}  // namespace

void add_topic_routes(Routes& routes) {
  const std::string topic = "/api/profiles/{profile}/topics/{topic}";
  routes.add({.id = "topics.list",
              .path = "/api/profiles/{profile}/topics",
              .summary = "The enabled topics, with their columns and budgets",
              .need = Need::sign_in,
              .response = Schema::list(topic_schema())},
             list_enabled);
  const Schema available =
      Schema::object({{"name", Schema::text()}, {"enabled", Schema::boolean()}});
  routes.add({.id = "topics.list_available",
              .path = "/api/profiles/{profile}/available-topics",
              .summary = "Every topic of the cluster, to choose from",
              .need = Need::manage_streams,
              .response = Schema::list(available),
              .slow = true},
             list_available);
  routes.add({.id = "topics.analyse",
              .method = Method::post,
              .path = topic + "/analyse",
              .summary = "What the newest messages say about watching a topic; takes no slot",
              .need = Need::manage_streams,
              .request = topic_settings_schema(),
              .response = analysis_schema(),
              .only_reads = true,
              .slow = true},
             analyse);
  const Schema again = Schema::boolean().about("Fix the columns afresh from the newest messages.");
  routes.add({.id = "topics.enable",
              .method = Method::put,
              .path = topic,
              .summary = "Enable a topic, or change the settings that are given",
              .need = Need::manage_streams,
              .request = topic_settings_schema().with({{"analyse", again.optional()}}),
              .response = topic_schema(),
              .slow = true},
             enable);
  routes.add({.id = "topics.disable",
              .method = Method::remove,
              .path = topic,
              .summary = "Disable a topic, and drop its window",
              .need = Need::manage_streams},
             disable);
  routes.add({.id = "topics.messages",
              .path = topic + "/messages",
              .summary = "The newest messages of an enabled topic, and the Python that reads them",
              .need = Need::sign_in,
              .query = {{"limit", Schema::integer().between(1, most_messages).optional()}},
              .response = result_schema().with({{"python", Schema::text()}}).named("Messages"),
              .slow = true},
             newest_messages);
}

}  // namespace streammill::server
