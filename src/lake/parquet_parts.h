#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/wire.h"
#include "lake/table.h"

namespace streammill::lake {

/// Shows Parquet the parts of a file that have been fetched, so that it never calls the store.
class FetchedParts final : public arrow::io::RandomAccessFile {
 public:
  using Buffer = std::shared_ptr<arrow::Buffer>;

  FetchedParts(std::shared_ptr<FileStore> store, const DataFile& file)
      : store_(std::move(store)), path_(file.path), size_(file.bytes) {}

  /// Comes first. It fetches `tail_bytes` at once, in the hope that they hold the footer.
  std::shared_ptr<parquet::FileMetaData> footer(std::int64_t tail_bytes, Call& call);
  Buffer fetch(ByteRange range, Call& call);
  /// Keeps the file's tail, which is all of a small one.
  void forget_columns() { parts_.resize(1); }

  using arrow::io::RandomAccessFile::ReadAt;
  arrow::Result<Buffer> ReadAt(std::int64_t position, std::int64_t size) override;
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return no_cursor(); }
  arrow::Status Seek(std::int64_t) override { return no_cursor(); }
  arrow::Result<std::int64_t> Read(std::int64_t, void*) override { return no_cursor(); }
  arrow::Result<Buffer> Read(std::int64_t) override { return no_cursor(); }

 private:
  static arrow::Status no_cursor() { return arrow::Status::NotImplemented("reading in sequence"); }

  [[nodiscard]] Buffer find(ByteRange range) const;

  std::shared_ptr<FileStore> store_;
  std::string path_;
  std::int64_t size_;
  std::vector<std::pair<std::int64_t, Buffer>> parts_;
};

Error unreadable_file(std::string_view path, std::string_view reason);

/// Runs `read`, and gives the file's name to what it finds wrong.
template <class Read>
auto reading(std::string_view path, const Read& read) {
  try {
    return read();
  } catch (const Malformed& problem) {
    throw unreadable_file(path, problem.what());
  } catch (const parquet::ParquetException& problem) {
    throw unreadable_file(path, problem.what());
  }
}

}  // namespace streammill::lake
