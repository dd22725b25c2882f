#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lake/file_store.h"
#include "lake/remote.h"

namespace streammill::lake {

/// The `s3.*` settings for one file. It is asked for each request, with `refused` if S3 has just
/// turned down the keys that it gave last.
using StorageAccess =
    std::function<RemoteAccess(const std::string& location, bool refused, Call& call)>;

/// The same settings for every file.
StorageAccess fixed_storage_access(AccessSource source);

/// s3://, s3a:// or s3n://.
[[nodiscard]] bool is_on_s3(std::string_view location);

std::shared_ptr<FileStore> s3_store(StorageAccess access);

}  // namespace streammill::lake
