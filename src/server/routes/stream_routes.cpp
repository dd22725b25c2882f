#include "base/text.h"
#include "server/routes/context.h"
#include "server/routes/polling.h"
#include "server/routes/results.h"
#include "server/routes/stream_schemas.h"

namespace streammill::server {
namespace {

Reply list_streams(Context& context, Request& request) {
  const Viewer viewer(context.streams, request);
  Json slots = Json::array();
  Json streams = Json::array();
  for (const watch::Status& stream : context.streams.hub().streams()) {
    slots.push_back(viewer.slot({.id = stream.id,
                                 .started_by = stream.started_by,
                                 .state = stream.state,
                                 .pinned = stream.pinned}));
    if (viewer.setup().shows(request.caller, stream.id)) streams.push_back(stream.to_json());
  }
  return Reply(
      {{"limits", to_json(viewer.setup().limits)}, {"slots", slots}, {"streams", streams}});
}

Reply set_limits(Context& context, Request& request) {
  context.streams.change([&](Store& store) { save_limits(store, request.body); });
  request.audit.detail = request.body.dump();
  return Reply(to_json(context.streams.setup()->limits));
}

Reply check_query(Context& context, Request& request) {
  Viewer viewer(context.streams, request);
  const auto ids = viewer.topics_of(request.text("profile"), request.body.at("sql"));
  Json streams = Json::array();
  for (const watch::StreamId& id : ids) {
    streams.push_back(context.streams.hub().status(id).to_json());
  }
  return Reply({{"streams", streams}, {"obstacle", viewer.obstacle(ids)}});
}

Reply poll_query(Context& context, Request& request) {
  return Reply::written(
      Viewer(context.streams, request).poll(request.text("profile"), request.body.at("sql")));
}

Reply start_query(Context& context, Request& request) {
  return Reply::written(
      Viewer(context.streams, request).start(request.text("profile"), request.body.at("sql")));
}

watch::StreamId enabled_stream(Context& context, const Request& request) {
  const watch::StreamId id = stream_in(request);
  std::ignore = context.streams.setup()->topic(id);
  return id;
}

Reply status_of(Context& context, const watch::StreamId& id) {
  return Reply(context.streams.hub().status(id).to_json());
}

Reply confirm(Context& context, Request& request) {
  const watch::StreamId id = enabled_stream(context, request);
  if (!context.streams.hub().confirm(id, request.caller.name())) {
    throw Refusal(Status::conflict, "stream_cold",
                  fmt("the stream of {} is cold. Start it again.", in_quotes(id.topic)));
  }
  return status_of(context, id);
}

Reply unpin(Context& context, Request& request) {
  const watch::StreamId id = enabled_stream(context, request);
  context.streams.change([&](Store& store) { save_pin(store, id, std::nullopt); });
  return status_of(context, id);
}

Reply pin(Context& context, Request& request) {
  const watch::StreamId id = stream_in(request);
  try {
    context.streams.pin(id, request.caller.name());
  } catch (const watch::NoSlot& no_slot) {
    throw Viewer(context.streams, request).refusal(no_slot);
  }
  return status_of(context, id);
}

Reply stop(Context& context, Request& request) {
  const watch::StreamId id = enabled_stream(context, request);
  const watch::Status stream = context.streams.hub().status(id);
  if (request.caller.has(Need::admin)) {
    unpin(context, request);
  } else if (stream.state == watch::State::cold) {
    return status_of(context, id);
  } else if (stream.pinned || stream.started_by != request.caller.name()) {
    throw Refusal(Status::forbidden, "forbidden",
                  fmt("{} {} this stream. Ask them or an administrator to stop it.",
                      in_quotes(stream.started_by), stream.pinned ? "pinned" : "started"));
  }
  context.streams.hub().stop(id);
  return status_of(context, id);
}

void scrape(Context& context, Metrics& metrics) {
  watch::Hub& hub = context.streams.hub();
  const std::vector<watch::Status> streams = hub.streams();
  const watch::Hub::Counters counters = hub.counters();
  const auto real = [](auto number) { return static_cast<double>(number); };
  metrics.gauge("stream_slots", "Topics that may be consumed at once.", hub.limits().topics);
  metrics.gauge("stream_slots_used", "Topics that hold a slot.", real(streams.size()));
  metrics.counter("stream_polls_total", "Polls of streaming queries.", real(counters.polls));
  metrics.counter("stream_executions_total", "Executions that answered those polls.",
                  real(counters.executions));
  for (const watch::Status& stream : streams) {
    const auto gauge = [&](std::string_view name, std::string_view help, auto value) {
      metrics.gauge(name, help, real(value),
                    {{"profile", stream.id.profile}, {"topic", stream.id.topic}});
    };
    gauge("stream_consuming", "1 while it runs and its broker answers.", stream.consuming);
    gauge("stream_viewers", "People who have checked in lately.", stream.viewers.size());
    gauge("stream_rows", "Rows in the window.", stream.rows);
    gauge("stream_bytes", "Bytes in the window.", stream.bytes);
    gauge("stream_sample_rate", "The share of messages that the window holds.", stream.sample_rate);
    gauge("stream_parse_failures", "Messages of the window that would not decode.",
          stream.parse_failures);
    if (stream.lag) gauge("stream_lag", "Messages that the window has yet to get.", *stream.lag);
  }
}

void add_polling_routes(Routes& routes) {
  const Schema query = Schema::object({{"sql", sql_schema()}}).named("Statement");
  routes.add({.id = "streams.check",
              .method = Method::post,
              .path = "/api/profiles/{profile}/check",
              .summary = "Name a query's topics, and say whether the caller could start them",
              .need = Need::sign_in,
              .request = query,
              .response = Schema::object({{"streams", Schema::list(stream_schema())},
                                          {"obstacle", problem_schema().nullable()}}),
              .only_reads = true,
              .slow = true},
             check_query);
  routes.add({.id = "streams.start",
              .method = Method::post,
              .path = "/api/profiles/{profile}/start",
              .summary = "Take slots for a query's cold topics, and answer it",
              .need = Need::use_streams,
              .request = query,
              .response = stream_result_schema(),
              .slow = true},
             start_query);
  routes.add({.id = "streams.poll",
              .method = Method::post,
              .path = "/api/profiles/{profile}/poll",
              .summary = "Check in on a query's topics and answer it, taking no slot",
              .need = Need::sign_in,
              .request = query,
              .response = stream_result_schema(),
              .only_reads = true,
              .slow = true},
             poll_query);
}

}  // namespace

void add_stream_routes(Routes& routes) {
  routes.add_metrics(scrape);
  routes.add({.id = "streams.list",
              .path = "/api/streams",
              .summary = "The limits, who holds each slot, and the streams that the caller sees",
              .need = Need::sign_in,
              .response = Schema::object({{"limits", limits_schema()},
                                          {"slots", Schema::list(slot_schema())},
                                          {"streams", Schema::list(stream_schema())}})},
             list_streams);
  routes.add({.id = "streams.set_limits",
              .method = Method::put,
              .path = "/api/streams/limits",
              .summary = "Set the three limits; streams over a lowered one carry on",
              .request = limits_schema(),
              .response = limits_schema()},
             set_limits);
  add_polling_routes(routes);

  const std::string topic = "/api/profiles/{profile}/topics/{topic}";
  routes.add({.id = "streams.confirm",
              .method = Method::post,
              .path = topic + "/confirm",
              .summary = "Say that a stream is still wanted, so that its time limit begins again",
              .need = Need::use_streams,
              .response = stream_schema()},
             confirm);
  routes.add({.id = "streams.stop",
              .method = Method::post,
              .path = topic + "/stop",
              .summary = "Drop the window of a stream that the caller started, and free its slot",
              .need = Need::use_streams,
              .response = stream_schema()},
             stop);
  routes.add({.id = "streams.pin",
              .method = Method::put,
              .path = topic + "/pin",
              .summary = "Consume a topic with nobody watching, also after a restart",
              .response = stream_schema()},
             pin);
  routes.add({.id = "streams.unpin",
              .method = Method::remove,
              .path = topic + "/pin",
              .summary = "Let a stream pause when nobody is watching",
              .response = stream_schema()},
             unpin);
}

}  // namespace streammill::server
