#pragma once

#include <chrono>
#include <string>

#include "server/route.h"
#include "server/sign_in_link.h"

/// The routes that concern the server itself and its accounts.
namespace streammill::server {

constexpr Duration setup_lifetime = std::chrono::hours(1);

/// The one public route that is told who is calling.
constexpr std::string_view welcome_route = "session.welcome";

/// Signing in and out, passwords, and the set-up link. That has `setup_code`, and works from now
/// for setup_lifetime, while there is no administrator.
void add_session_routes(Api& api, const std::string& setup_code,
                        std::shared_ptr<SignInLink> sign_in_link = std::make_shared<SignInLink>());

/// Users, groups and tokens.
void add_account_routes(Api& api);

/// Health, metrics, the audit log and the OpenAPI document. Add these last: the document describes
/// the routes that there are. `api` must stay where it is.
void add_system_routes(Api& api);

}  // namespace streammill::server
