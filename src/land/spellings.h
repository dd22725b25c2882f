#pragma once

#include "broker/follower.h"
#include "lake/metadata.h"

namespace streammill::land {

/// A checkpoint goes by the topic's name, and a Pulsar topic has three. Throws invalid_argument if
/// the table has the topic of `start` only under another, as all of it would land again.
void require_same_spelling(const lake::Metadata& table, const Bookmark& start);

}  // namespace streammill::land
