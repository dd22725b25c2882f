#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/call.h"
#include "broker/broker.h"
#include "read/read.h"

namespace streammill {

/// What the command line and Python both call. Thread-safe, and usable after a fork.
class Client {
 public:
  /// `target` is a URL such as kafka://host:9092. Opens no connection.
  explicit Client(const std::string& target);

  std::vector<std::string> topics(Call& call);
  nlohmann::ordered_json describe(const std::string& topic, Call& call);
  ReadResult read(const ReadOptions& options, Call& call);

 private:
  std::unique_ptr<Broker> broker_;
};

}  // namespace streammill
