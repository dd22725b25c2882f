#include "server/routes/polling.h"

#include <algorithm>

#include "base/text.h"
#include "server/routes/results.h"

namespace streammill::server {
namespace {

std::string render(const watch::Answer& answer) {
  Json facts{{"at", format_time(answer.at)},
             {"truncated", answer.truncated},
             {"warnings", answer.warnings}};
  facts.update(watch::facts_of(answer.streams));
  return result_text(answer.rows.get(), facts);
}

}  // namespace

Viewer::Viewer(Streams& streams, Request& request)
    : hub_(&streams.hub()),
      request_(&request),
      setup_(streams.setup()),
      asked_{.viewer = request.caller.name()} {}

const watch::Request& Viewer::ask(const std::string& profile, const std::string& sql) {
  request_->caller.require_profile(profile);
  setup_->require_profile(profile);
  if (asked_.profile != profile) asked_.topics = setup_->topics_of(profile);
  asked_.profile = profile;
  asked_.sql = sql;
  return asked_;
}

std::vector<watch::StreamId> Viewer::topics_of(const std::string& profile, const std::string& sql) {
  std::vector<watch::StreamId> ids;
  for (const std::string& topic : hub_->topics_of(ask(profile, sql), request_->call)) {
    ids.push_back({.profile = profile, .topic = topic});
  }
  return ids;
}

std::string Viewer::poll(const std::string& profile, const std::string& sql) {
  return hub_->poll(ask(profile, sql), request_->call)->rendered(render);
}

std::string Viewer::start(const std::string& profile, const std::string& sql) {
  start(topics_of(profile, sql));
  try {
    return poll(profile, sql);
  } catch (const Error&) {
    give_back();
    throw;
  }
}

void Viewer::start(std::vector<watch::StreamId> ids) {
  request_->caller.require(Need::use_streams);
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const watch::StreamId& id : ids) names.push_back(fmt("{}/{}", id.profile, id.topic));
  request_->audit.detail = join(names, ", ");

  const auto has_slot = [&](const watch::StreamId& id) {
    return hub_->status(id).state != watch::State::cold;
  };
  // The paused resume first, or one of them might be dropped to make room for the next.
  std::ranges::stable_partition(ids, has_slot);
  try {
    hub_->check_slots(ids, asked_.viewer);
    for (const watch::StreamId& id : ids) {
      const bool is_new = !has_slot(id);
      hub_->start(id, setup_->topic(id).settings, asked_.viewer, request_->call);
      if (is_new) started_.push_back(id);
    }
  } catch (const watch::NoSlot& no_slot) {
    give_back();
    throw refusal(no_slot);
  } catch (const Error&) {
    give_back();
    throw;
  }
}

void Viewer::give_back() {
  for (const watch::StreamId& id : started_) {
    const watch::Status stream = hub_->status(id);
    if (!stream.pinned && stream.started_by == asked_.viewer) hub_->stop(id);
  }
}

Json Viewer::obstacle(const std::vector<watch::StreamId>& ids) {
  try {
    request_->caller.require(Need::use_streams);
    hub_->check_slots(ids, asked_.viewer);
    return nullptr;
  } catch (const watch::NoSlot& no_slot) {
    return refusal(no_slot).body().at("error");
  } catch (const Refusal& forbidden) {
    return forbidden.body().at("error");
  }
}

Refusal Viewer::refusal(const watch::NoSlot& no_slot) const {
  Json slots = Json::array();
  for (const watch::Holder& holder : no_slot.holders()) slots.push_back(slot(holder));
  return {Status::conflict,
          "no_slot",
          no_slot.message(
              [&](const watch::StreamId& id) { return setup_->shows(request_->caller, id); }),
          {{"limit", no_slot.limit() == watch::NoSlot::Limit::install ? "topics" : "per_person"},
           {"allowed", no_slot.allowed()},
           {"slots", slots}}};
}

Json Viewer::slot(const watch::Holder& holder) const {
  const bool shown = setup_->shows(request_->caller, holder.id);
  return {{"profile", shown ? Json(holder.id.profile) : Json()},
          {"topic", shown ? Json(holder.id.topic) : Json()},
          {"started_by", holder.started_by},
          {"state", name_of(holder.state)},
          {"pinned", holder.pinned}};
}

watch::StreamId stream_in(const Request& request) {
  return {.profile = request.text("profile"), .topic = request.text("topic")};
}

}  // namespace streammill::server
