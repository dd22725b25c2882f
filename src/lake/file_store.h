#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/call.h"
#include "base/error.h"

namespace streammill::lake {

/// There is no file at a location. Waiting will not bring it, so its code is unsupported_table.
class MissingFile : public Error {
 public:
  explicit MissingFile(const std::string& location);
};

/// A range does not lie within its file. Its code is unsupported_table too.
class ShortFile : public Error {
 public:
  explicit ShortFile(const std::string& location);
};

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

/// Where tables' files are, by URLs such as file:///… and s3://…. A file is written once. What may
/// pass, such as a full disk or a store that is down, is a `storage` Error. Thread-safe.
class FileStore {
 public:
  FileStore() = default;
  FileStore(const FileStore&) = delete;
  FileStore& operator=(const FileStore&) = delete;
  FileStore(FileStore&&) = delete;
  FileStore& operator=(FileStore&&) = delete;
  virtual ~FileStore() = default;

  /// Makes any folders. A crash may lose or cut the file until sync() has returned for it.
  virtual void write(const std::string& location, std::string_view bytes, Call& call) = 0;
  virtual void sync(std::span<const std::string> locations, Call& call) = 0;

  /// The whole file, or a range that lies within it. Throws MissingFile.
  virtual std::shared_ptr<arrow::Buffer> read(const std::string& location,
                                              std::optional<ByteRange> range, Call& call) = 0;

  /// A file that is missing is no error.
  virtual void remove(const std::string& location, Call& call) = 0;

  /// The locations of the files at any depth under `folder`, spelled as it is, and sorted.
  virtual std::vector<std::string> list(const std::string& folder, Call& call) = 0;
};

}  // namespace streammill::lake
