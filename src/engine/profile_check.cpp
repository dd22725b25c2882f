#include "engine/profile_check.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "codec/registry/registry.h"
#include "engine/connect.h"
#include "engine/registry_access.h"
#include "read/read.h"

namespace streammill {
namespace {

constexpr auto step_names =
    std::to_array<std::string_view>({"settings", "name lookup", "connection", "TLS", "sign-in",
                                     "advertised addresses", "authorisation"});

std::string name_of(ConnectionStep step) {
  return std::string(step_names.at(static_cast<std::size_t>(step)));
}

bool is_used(ConnectionStep step, const Profile& profile, const ClusterCheck& cluster) {
  if (std::ranges::count(cluster.also_used, step) > 0) return true;
  if (step == ConnectionStep::advertised_addresses) return cluster.brokers > 0;
  if (step != ConnectionStep::tls && step != ConnectionStep::sign_in) return true;
  if (speaks_kafka(profile.type)) {
    const std::string protocol = profile.get("security_protocol");
    return !protocol.empty() &&
           (step == ConnectionStep::tls ? !protocol.ends_with("PLAINTEXT")
                                        : protocol != "PLAINTEXT" && protocol != "SSL");
  }
  if (step == ConnectionStep::sign_in) {
    return profile.type == BrokerType::kinesis || profile.has("token") || profile.has("user");
  }
  const std::string address = profile.address();
  return !address.starts_with("http:") && !address.starts_with("pulsar:") &&
         !address.starts_with("nats:");
}

ConnectionStep failed_step(const Error& error, ConnectionStep under_way) {
  if (const auto* known = dynamic_cast<const ConnectionFailure*>(&error)) return known->step();
  if (error.code() == ErrorCode::invalid_config || error.code() == ErrorCode::io) {
    return ConnectionStep::settings;
  }
  return error.code() == ErrorCode::authorization ? ConnectionStep::authorisation : under_way;
}

std::vector<CheckedStep> create_bootstrap_topics(const std::shared_ptr<Broker>& broker,
                                                 const Profile& profile, Call& call) {
  const TopicMaker maker(broker, topic_policy(profile));
  std::vector<CheckedStep> steps;
  for (const std::string& topic : profile.bootstrap_topics()) {
    CheckedStep step{.name = "bootstrap topic", .status = "ok"};
    try {
      const bool created = maker.create({.name = topic}, call).has_value();
      step.detail = fmt("{} {}", in_quotes(topic), created ? "was created" : "exists");
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      step.status = "warning";
      step.detail = error.what();
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

std::string check_rights(Broker& broker, const ClusterCheck& cluster,
                         const std::optional<std::string>& topic, Call& call) {
  if (topic) {
    ReadOptions options;
    options.selection.topic = *topic;
    options.selection.limit = 1;
    read(broker, options, call);
    return fmt("can read {}", in_quotes(*topic));
  }
  const std::vector<std::string> topics = broker.topics(call);
  if (topics.empty() && cluster.restricted) {
    throw Error(ErrorCode::authorization,
                "this user got in, but is allowed to see none of the topics that exist. Ask the "
                "cluster's administrator for Read on the topics that you need.");
  }
  return fmt("can see {}", counted(std::ssize(topics), "topic"));
}

/// Whatever became of the broker, since the one does not depend on the other.
void check_registries(const Profile& profile, ProfileCheck& check, Call& call) {
  for (const auto& [field, kind] :
       {std::pair("schema_registry_url", SchemaId::Kind::confluent_number),
        std::pair("glue_region", SchemaId::Kind::glue)}) {
    if (!profile.has(field)) continue;
    CheckedStep& step =
        check.steps.emplace_back(CheckedStep{.name = "schema registry", .status = "ok"});
    try {
      step.detail = open_registry(profile)->store_for(kind)->check(call);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::cancelled) throw;
      step.status = "failed";
      step.detail = error.what();
      if (check.failure) continue;
      check.failure.emplace(error.code(), fmt("the {} step failed: {}", step.name, error.what()));
    }
  }
}

}  // namespace

ProfileCheck check_profile(const Profile& profile, const std::optional<std::string>& topic,
                           Call& call) {
  ProfileCheck check;
  std::map<ConnectionStep, std::string> details{
      {ConnectionStep::connection, profile.address()},
      {ConnectionStep::sign_in, profile.get("sasl_mechanism")}};
  std::vector<CheckedStep> bootstrap;
  ClusterCheck cluster;
  std::optional<ConnectionStep> failed;
  ConnectionStep under_way = ConnectionStep::connection;
  try {
    const std::shared_ptr<Broker> broker = connect(profile);
    cluster = broker->check(call);
    details[ConnectionStep::advertised_addresses] =
        fmt("{} answered", counted(static_cast<std::int64_t>(cluster.brokers), "broker"));
    under_way = ConnectionStep::authorisation;
    // First, since they may be the only topics that this user is allowed to see.
    bootstrap = create_bootstrap_topics(broker, profile, call);
    details[under_way] = check_rights(*broker, cluster, topic, call);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    failed = failed_step(error, under_way);
    details[*failed] = error.what();
    check.failure.emplace(error.code(),
                          fmt("the {} step failed: {}", name_of(*failed), error.what()));
  }

  for (std::size_t index = 0; index < step_names.size(); ++index) {
    const auto step = static_cast<ConnectionStep>(index);
    CheckedStep checked{.name = name_of(step), .status = "not used"};
    if (failed && step > *failed) {
      checked.status = "not tried";
    } else if (step == failed || is_used(step, profile, cluster)) {
      checked.status = step == failed ? "failed" : "ok";
      checked.detail = details[step];
    }
    check.steps.push_back(std::move(checked));
  }
  check_registries(profile, check, call);
  check.steps.insert(check.steps.end(), bootstrap.begin(), bootstrap.end());
  return check;
}

}  // namespace streammill
