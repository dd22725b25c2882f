#include "config/handover.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "config/client_settings.h"

namespace streammill {
namespace {

const std::string& supplied(const Handover::ByField& all, std::string_view field,
                            std::string_view profile, std::string_view cause) {
  if (const auto found = all.find(field); found != all.end()) return found->second;
  throw Error(ErrorCode::invalid_config,
              fmt("the server could not supply {}, as {}. Ask its administrator to run "
                  "`streammill profile test {}` there.",
                  printable(field), cause, profile));
}

}  // namespace

const std::string& Handover::value(std::string_view field) const {
  return supplied(values, field, name, "that secret is not set there");
}

const std::string& Handover::pem(std::string_view field) const {
  return supplied(certificates, field, name, "that is a folder, or a file that it cannot open");
}

void check_portable(const Profile& profile) {
  for (const auto& [name, value] : profile.group(client_settings_group)) {
    if (name.ends_with(".location") || name.ends_with(".file") || name.ends_with(".keytab")) {
      throw Error(ErrorCode::invalid_config,
                  fmt("the client setting {} names a file of the server's, so the profile works "
                      "only there. Ask an administrator for one without that setting.",
                      in_quotes(name)));
    }
    if (!std::ranges::binary_search(client_setting_names(), name)) {
      throw Error(ErrorCode::invalid_config,
                  fmt("this streammill does not know the client setting {}. Install the server's "
                      "version.",
                      in_quotes(name)));
    }
    check_client_setting(name, value);
  }
}

}  // namespace streammill
