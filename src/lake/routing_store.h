#pragma once

#include <memory>

#include "lake/file_store.h"

namespace streammill::lake {

/// Hands each file to the store for its URL's scheme. Any other scheme is an unsupported_table.
std::shared_ptr<FileStore> routing_store(std::shared_ptr<FileStore> local,
                                         std::shared_ptr<FileStore> s3);

}  // namespace streammill::lake
