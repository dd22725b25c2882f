#pragma once

#include <memory>
#include <string>

#include "broker/broker.h"
#include "config/profile.h"
#include "engine/topic_maker.h"

namespace streammill {

/// The profile of that name, saved here or on a server (see remote_profiles.h), or the one that a
/// URL spells out. Creates no file.
Profile find_profile(const std::string& target);
/// `call` can end the wait for a server.
Profile find_profile(const std::string& target, Call& call);

/// Opens no connection and resolves no secret: each new connection resolves them afresh.
std::unique_ptr<Broker> connect(const Profile& profile);

TopicPolicy topic_policy(const Profile& profile);

}  // namespace streammill
