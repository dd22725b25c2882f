#pragma once

#include <string>
#include <string_view>

/// Passwords and random secrets, by libsodium.
namespace streammill::server {

/// Argon2id, with its salt and costs. Throws invalid_argument for a password that is too short or
/// too long. Slow, so hold no Store meanwhile.
std::string hash_password(std::string_view password);

/// An empty `hash` matches nothing, and takes as long as a real one.
[[nodiscard]] bool is_password(std::string_view password, const std::string& hash);

/// 256 random bits, as hexadecimal.
std::string new_secret();

/// What is kept of such a secret, and compared in its place.
std::string digest_of(std::string_view secret);

}  // namespace streammill::server
