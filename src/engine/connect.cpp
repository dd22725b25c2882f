#include "engine/connect.h"

#include "base/error.h"
#include "base/text.h"
#include "broker/kinesis/kinesis_broker.h"
#include "broker/nats/nats_broker.h"
#include "config/profile_parser.h"
#include "config/reference.h"
#include "engine/kafka_access.h"
#include "engine/nats_access.h"
#include "engine/pulsar_access.h"
#include "engine/remote_profiles.h"
#include "engine/resolver.h"
#include "engine/settings.h"
#include "net/aws_host.h"

namespace streammill {
namespace {

KinesisOptions kinesis_options(const Profile& profile) {
  const std::filesystem::path home = home_for(profile);
  const std::string endpoint =
      aws_endpoint("kinesis", Resolver(profile, home).checked_value("endpoint_url"));
  const std::string implied =
      endpoint.empty() ? "Kinesis in " + profile.address() : printable(endpoint);
  return {.address = profile.has("endpoint_url") ? profile.address() : implied,
          .endpoint_url = endpoint,
          .identity = [profile, home] { return Resolver(profile, home).aws_identity(); },
          .home = home};
}

}  // namespace

Profile find_profile(const std::string& target) {
  Call call;
  return find_profile(target, call);
}

Profile find_profile(const std::string& target, Call& call) {
  if (is_valid_name(target)) {
    return uses_remote_profiles() ? take_remote_profile(target, call)
                                  : settings::load_profile(target);
  }
  if (target.starts_with(local_profile_prefix)) {
    return settings::load_profile(target.substr(local_profile_prefix.size()));
  }
  // The target is not quoted, as it may hold a password.
  constexpr std::string_view example = "A URL looks like kafka://localhost:9092.";
  if (target.find("://") == std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                fmt("that is neither a profile's name nor a broker's URL. {}", example));
  }
  try {
    return parse_profile_url(target);
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_argument,
                fmt("cannot use that URL: {} {}", error.what(), example));
  }
}

std::unique_ptr<Broker> connect(const Profile& profile) {
  if (profile.type == BrokerType::kinesis) return make_kinesis_broker(kinesis_options(profile));
  if (profile.type == BrokerType::nats) {
    return make_nats_broker(
        {.address = profile.address(),
         .access = [profile, home = home_for(profile)] { return nats_access(profile, home); }});
  }
  if (profile.type == BrokerType::pulsar) {
    return make_pulsar_broker(
        {.address = profile.address(),
         .access = [profile, home = home_for(profile)] { return pulsar_access(profile, home); }});
  }
  const ProducerDefaults producer = profile.producer_defaults();
  return make_kafka_broker(
      {.provider = std::string(name_of(profile.type)),
       .address = profile.address(),
       .access = [profile, home = home_for(profile)] { return kafka_access(profile, home); },
       .compression = producer.compression,
       .acks = producer.acks});
}

TopicPolicy topic_policy(const Profile& profile) {
  const TopicDefaults defaults = profile.topic_defaults();
  return {.defaults = {.partitions = defaults.partitions,
                       .replication_factor = defaults.replication_factor,
                       .retention = defaults.retention},
          .can_create = speaks_kafka(profile.type),
          .create_on_write = profile.producer_defaults().auto_create_on_write,
          .bootstrap_topics = profile.bootstrap_topics()};
}

}  // namespace streammill
