#pragma once

#include <string_view>

/// What a home folder holds, by paths from it.
namespace streammill::in_home {

constexpr std::string_view store = "streammill.db";
constexpr std::string_view key = "secrets.key";
constexpr std::string_view lake = "lake";
constexpr std::string_view catalog = "lake/catalog.db";
constexpr std::string_view functions = "functions";
constexpr std::string_view jobs = "jobs";
constexpr std::string_view server = "server";
/// Held for as long as a server runs. Every version must look for it here.
constexpr std::string_view server_lock = "server/lock";

}  // namespace streammill::in_home
