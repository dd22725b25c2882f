#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/time.h"

namespace streammill::doctor {

enum class Status : std::uint8_t { ok, skipped, warning, error };

std::string_view name_of(Status status);

struct Finding {
  /// home, store, secrets, references, disk, profile, catalog or table.
  std::string check;
  /// A file, or a name.
  std::string subject;
  Status status = Status::ok;
  /// What was found, which for a fault is its cause.
  std::string detail;
  /// Empty only if all is well.
  std::string remedy;
};

using Findings = std::vector<Finding>;

struct Options {
  /// For each profile and the catalog, which are tried at the same time.
  Duration timeout = std::chrono::seconds(10);
  /// Less free space is a warning, and less than a tenth of it an error.
  std::size_t min_free_bytes = gibibyte;
  std::stop_token stop;
};

/// Checks this process's home folder and all that it names. It creates and migrates nothing, apart
/// from a file in the warehouse that it removes again.
Findings examine(const Options& options);

}  // namespace streammill::doctor
