#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"
#include "config/profile.h"

/// While STREAMMILL_URL is set, a profile's name means that server's, and never the home folder's.
namespace streammill {

/// Before a name, it means the home folder's profile even so.
constexpr std::string_view local_profile_prefix = "local:";

/// STREAMMILL_URL without a closing slash, or "" if it is not set. Throws invalid_config if
/// credentials must not be asked of it.
std::string remote_server_url();

[[nodiscard]] bool uses_remote_profiles();

/// Has this process and its children use the home folder's profiles from now on.
void stop_using_remote_profiles();

/// Asks the server for a profile and its Handover, which the server audits.
Profile take_remote_profile(const std::string& name, Call& call);

struct ProfileSummary {
  std::string name;
  BrokerType type = BrokerType::kafka;
  std::string address;
  bool assistant_samples = true;
};

/// Those that a bare name may mean, by name. It takes no secret from a server.
std::vector<ProfileSummary> available_profiles(Call& call);

}  // namespace streammill
