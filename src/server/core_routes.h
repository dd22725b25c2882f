#pragma once

#include <chrono>
#include <string>

#include "server/route.h"

/// The routes that concern the server itself and its accounts.
namespace streammill::server {

constexpr Duration setup_lifetime = std::chrono::hours(1);

/// Signing in and out, passwords, and the set-up link. That has `setup_code`, and works from now
/// for setup_lifetime, while there is no administrator.
void add_session_routes(Api& api, const std::string& setup_code);

/// How to use a set-up link.
std::string setup_instructions(const std::string& link);

/// Users, groups and tokens.
void add_account_routes(Api& api);

/// Health, metrics, the audit log and the OpenAPI document. Add these last: the document describes
/// the routes that there are. `api` must stay where it is.
void add_system_routes(Api& api);

}  // namespace streammill::server
