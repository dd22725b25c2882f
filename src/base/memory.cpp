#include "base/memory.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "base/usable_memory.h"

namespace streammill {
namespace {

constexpr std::size_t alignment = 64;

class OwningBuffer : public arrow::Buffer {
 public:
  explicit OwningBuffer(Bytes bytes) : arrow::Buffer(bytes.view()), bytes_(std::move(bytes)) {}

 private:
  Bytes bytes_;
};

}  // namespace

std::size_t MemoryBudget::default_limit() {
  static const std::size_t half = usable_memory() / 2;
  const char* setting = std::getenv("STREAMMILL_MAX_MEMORY");
  if (setting == nullptr || trim(setting).empty()) return half;
  try {
    return parse_bytes(setting);
  } catch (const Error& error) {
    throw Error(error.code(), fmt("STREAMMILL_MAX_MEMORY: {}", error.what()));
  }
}

void MemoryBudget::require(std::size_t bytes) const {
  if (used_ + bytes > limit_) throw refusal();
}

Error MemoryBudget::refusal(std::optional<std::size_t> needed) const {
  return {ErrorCode::limit_exceeded,
          fmt("this needs {}more than its memory limit of {}. Ask for less with limit, since or "
              "columns, or raise max_memory.",
              needed ? fmt("about {}, ", format_bytes(*needed)) : "", format_bytes(limit_))};
}

Bytes::~Bytes() {
  if (data_ == nullptr) return;
  arrow::default_memory_pool()->Free(reinterpret_cast<std::uint8_t*>(data_),
                                     static_cast<std::int64_t>(capacity_));
  budget_->release(capacity_);
}

void Bytes::reserve(std::size_t capacity) {
  if (capacity > capacity_) move_to(capacity);
}

void Bytes::shrink() {
  if (capacity_ - size_ > (size_ / 8) + alignment) move_to(size_);
}

std::shared_ptr<arrow::Buffer> Bytes::to_arrow() {
  reserve(1);  // Some Arrow readers reject a null pointer even for an empty buffer.
  Bytes taken(budget_);
  swap(taken);
  return std::make_shared<OwningBuffer>(std::move(taken));
}

void Bytes::grow(std::size_t count) { move_to(std::max(size_ + count, capacity_ * 2)); }

void Bytes::move_to(std::size_t capacity) {
  capacity = std::max<std::size_t>((capacity + alignment - 1) / alignment, 1) * alignment;
  budget_->require(capacity);
  std::uint8_t* memory = nullptr;
  check(arrow::default_memory_pool()->Allocate(static_cast<std::int64_t>(capacity), &memory));
  Bytes moved(budget_);
  moved.data_ = reinterpret_cast<char*>(memory);
  moved.capacity_ = capacity;
  budget_->add(capacity);
  moved.append(view());
  swap(moved);
}

void Bytes::swap(Bytes& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(budget_, other.budget_);
}

}  // namespace streammill
