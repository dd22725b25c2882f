#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "broker/broker.h"
#include "net/aws.h"

namespace streammill {

struct KinesisOptions {
  /// What messages call the service.
  std::string address;
  /// Empty for AWS's own.
  std::string endpoint_url;
  /// Asked when it is needed, on any thread.
  std::function<AwsIdentity()> identity;
  /// Kinesis keeps no positions for its readers, so groups are kept here.
  std::filesystem::path home;
};

/// Opens no connection.
std::unique_ptr<Broker> make_kinesis_broker(KinesisOptions options);

}  // namespace streammill
