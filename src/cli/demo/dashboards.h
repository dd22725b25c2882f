#pragma once

#include <nlohmann/json_fwd.hpp>

/// Each is a dashboard as the API takes it, with its `queries`, and their `panels`.
namespace streammill::cli {

nlohmann::ordered_json live_demo_dashboard();
nlohmann::ordered_json landed_demo_dashboard();

}  // namespace streammill::cli
