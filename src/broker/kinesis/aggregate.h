#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace streammill::kinesis {

struct InnerRecord {
  std::string_view key;
  std::string_view data;
};

/// The records that the Kinesis Producer Library packed into `data`, as views of it. Nothing for
/// any other record, even one that only begins like them.
std::optional<std::vector<InnerRecord>> deaggregate(std::string_view data);

}  // namespace streammill::kinesis
