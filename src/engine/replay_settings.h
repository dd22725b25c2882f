#pragma once

#include <string>

#include "codec/format.h"
#include "codec/typed/given_schema.h"
#include "lake/properties.h"

namespace streammill {

/// How a pipeline decodes, as its rejects keep it. Of `target` they keep only a profile's name,
/// since a URL may hold a password.
lake::Properties replay_settings(const std::string& target, Format format, Format key_format,
                                 const GivenSchema& values, const GivenSchema& keys);

/// The reverse of replay_settings().
struct ReplaySettings {
  /// Empty if the pipeline had no saved profile.
  std::string profile;
  Format format = Format::automatic;
  Format key_format = Format::automatic;
  GivenSchema values;
  GivenSchema keys;

  static ReplaySettings of(const lake::Properties& properties);
};

}  // namespace streammill
