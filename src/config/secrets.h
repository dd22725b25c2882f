#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/time.h"
#include "config/reference.h"
#include "config/store.h"

namespace streammill {

constexpr std::size_t max_secret_bytes = 64 * kibibyte;

/// A secret that was moved out of a profile goes when no profile refers to it any more.
enum class SecretOrigin : std::uint8_t { user, profile };

struct SecretInfo {
  std::string name;
  SecretOrigin origin = SecretOrigin::user;
  TimePoint updated;
};

/// Adds or replaces one. Throws invalid_config if the key of the others is lost.
void set_secret(Store& store, const std::string& name, std::string_view value,
                SecretOrigin origin = SecretOrigin::user);

/// Empty if there is none. Throws invalid_config if the key is lost or wrong.
std::optional<std::string> find_secret(Store& store, const std::string& name);

/// By name. Needs no key, and nor does removing.
std::vector<SecretInfo> list_secrets(Store& store);
void remove_secret(Store& store, const std::string& name);

/// The value that a reference has now. Throws invalid_config, saying how to set it, if it has none.
std::string resolve(const Reference& reference, const std::filesystem::path& home);

}  // namespace streammill
