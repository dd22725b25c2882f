#pragma once

#include <cstdint>
#include <string>

#include "lake/fit.h"
#include "lake/metadata.h"
#include "land/changes.h"

namespace streammill::land {

struct Rescued {
  std::int64_t rows = 0;
  /// The first one's reason.
  std::string example;
};

/// Brings every group to `schema`'s columns. A value that does not fit goes to _sm_rescued, which
/// `schema` gains if it must. A change whose key does not fit, or that lacks a required value, is
/// rejected. `schema` is `table`'s, or has the next id.
Rescued fit_and_rescue(Changes& changes, lake::Schema& schema, const lake::Metadata& table,
                       lake::FitOptions options, Call& call);

}  // namespace streammill::land
