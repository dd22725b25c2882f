#include "sql/segment.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <utility>

#include "base/arrow_status.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "sql/sandbox/ipc.h"

namespace streammill::sql {

/// A sparse file. No offset is used twice, so a child can know a segment by it.
struct SharedFile {
  Descriptor writing;
  /// All that a child gets.
  Descriptor reading;
  std::atomic<std::int64_t> end = 0;
  pid_t owner = getpid();
};

namespace {

[[noreturn]] void fail_to_share() {
  throw Error(ErrorCode::limit_exceeded,
              fmt("cannot keep rows in shared memory ({}). Lower the budget, or raise this "
                  "process's limits on memory, file size and open files.",
                  std::strerror(errno)));
}

class FileSink final : public arrow::io::OutputStream {
 public:
  FileSink(int file, std::int64_t offset) : file_(file), offset_(offset) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    for (std::string_view left(static_cast<const char*>(data), size); !left.empty();) {
      const ssize_t count = pwrite(file_, left.data(), left.size(), offset_ + written_);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail_to_share();
      left.remove_prefix(count);
      written_ += count;
    }
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return written_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  int file_;
  std::int64_t offset_;
  std::int64_t written_ = 0;
};

std::size_t in_whole_pages(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  return (bytes + page - 1) / page * page;
}

}  // namespace

Segment::Segment(std::shared_ptr<SharedFile> file, std::size_t bytes, std::int64_t rows)
    : file_(std::move(file)),
      offset_(file_->end.fetch_add(static_cast<std::int64_t>(bytes))),
      bytes_(bytes),
      rows_(rows) {}

Segment::~Segment() {
  // After a fork, the rows are still the parent's.
  if (file_->owner != getpid()) return;
  fallocate(file_->writing.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_,
            static_cast<off_t>(bytes_));
}

int Segment::descriptor() const { return file_->reading.number(); }

std::shared_ptr<arrow::RecordBatch> Segment::read() const {
  const auto size = static_cast<std::int64_t>(bytes_);
  const std::shared_ptr<arrow::Buffer> copy = unwrap(arrow::AllocateBuffer(size));
  std::memcpy(copy->mutable_data(), map_segment(descriptor(), offset_, bytes_)->data(), bytes_);
  return batch_from(copy);
}

SegmentStore::SegmentStore() : file_(std::make_shared<SharedFile>()) {
  file_->writing = Descriptor(memfd_create("streammill-window", MFD_CLOEXEC));
  if (!file_->writing) fail_to_share();
  const std::string path = fmt("/proc/self/fd/{}", file_->writing.number());
  file_->reading = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_->reading) fail_to_share();
}

SegmentPointer SegmentStore::add(const arrow::RecordBatch& rows) const {
  arrow::io::MockOutputStream measure;
  write_batch(rows, measure);
  auto segment = std::make_shared<const Segment>(
      file_, in_whole_pages(measure.GetExtentBytesWritten()), rows.num_rows());
  FileSink sink(file_->writing.number(), segment->offset());
  write_batch(rows, sink);
  return segment;
}

}  // namespace streammill::sql
