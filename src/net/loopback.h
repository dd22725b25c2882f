#pragma once

#include <string>

namespace streammill {

/// Whether HttpClient would reach this URL without leaving the machine. No name is looked up.
[[nodiscard]] bool is_loopback_url(const std::string& url);

}  // namespace streammill
