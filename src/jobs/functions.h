#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/store.h"
#include "jobs/child.h"
#include "jobs/report.h"

namespace streammill::jobs {

/// A registered pipeline.
struct Function {
  struct Definition {
    /// publisher or dataset.
    std::string kind;
    std::string topic;
    std::vector<std::string> tables;
    /// The file that was registered, and its copy's path within the function's folder.
    std::string source;
    std::string copy;
    std::string python;
    Environment environment;
  };

  /// What the server has seen of one revision.
  struct Attempts {
    std::optional<TimePoint> started;
    int restarts = 0;
    /// In a row, none of which lasted.
    int failures = 0;
    std::optional<TimePoint> retry;
    /// It needs a person, and this server does not restart it.
    bool halted = false;
    std::string error;
  };

  /// Never used again, even by a function of the same name.
  std::int64_t id = 0;
  /// Empty for one that carries its own connection.
  std::string collection;
  std::string name;
  Definition definition;
  bool enabled = true;
  /// Raising it restarts the function, and forgets its attempts.
  std::int64_t revision = 1;
  Attempts attempts;
  /// Of all runs before the one whose report is in the folder.
  Progress earlier;

  /// COLLECTION/NAME, or the name alone.
  [[nodiscard]] std::string label() const;
  /// Holds its lock, its log, its report and the copies of its code.
  [[nodiscard]] std::filesystem::path folder(const std::filesystem::path& home) const;
  [[nodiscard]] std::filesystem::path log(const std::filesystem::path& home) const;
  [[nodiscard]] std::filesystem::path report(const std::filesystem::path& home) const;
};

/// By collection, then name.
std::vector<Function> list_functions(Store& store);
std::vector<Function> list_functions(const std::filesystem::path& home);

/// `name` may be a label. Throws invalid_config if there is none, or several.
Function find_function(const std::filesystem::path& home, const std::string& name,
                       const std::optional<std::string>& collection);

/// Writes all but the attempts and the progress. Gives a function whose id is 0 its own.
void save_function(Store& store, Function& function);

/// Writes just those. False, with nothing written, if it has been changed or removed meanwhile.
bool save_attempts(const std::filesystem::path& home, const Function& function);

/// Enabling one that has failed tries it again at once. One that is well is left running.
void set_enabled(const std::filesystem::path& home, const Function& function, bool enabled);

/// Waits for it to stop, then removes its code and logs. Its tables stay.
void remove_function(const std::filesystem::path& home, const Function& function, Call& call);

/// The name of the folder for one revision's copy of the code.
std::string copy_folder_name(std::int64_t revision);

/// Removes the copies that are older than the function's. The caller holds its lock.
void discard_old_copies(const std::filesystem::path& home, const Function& function);

}  // namespace streammill::jobs
