#pragma once

#include <span>
#include <string>
#include <vector>

#include "lake/table.h"
#include "message/message.h"
#include "message/naming.h"

namespace streammill::land {

/// For each message, whether a row of the table has its topic, partition, offset and time. It reads
/// only those columns, of the files whose times and offsets reach the messages'.
std::vector<bool> already_in(lake::Table& table, const std::string& topic,
                             std::span<const Message> messages, const Naming& naming, Call& call);

}  // namespace streammill::land
