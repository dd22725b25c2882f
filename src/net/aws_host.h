#pragma once

#include <string>
#include <string_view>

namespace streammill {

/// Where AWS has a service in a region, such as s3.eu-west-1.amazonaws.com.
std::string aws_host(std::string_view service, std::string_view region);

/// `given`, else what AWS's environment variables say for the service, else "" for AWS's own.
std::string aws_endpoint(std::string_view service, std::string given);

}  // namespace streammill
