#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/error.h"

namespace streammill {

/// Counts the bytes that one job holds, and refuses to pass a limit. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit_bytes) : limit_(limit_bytes) {}

  /// STREAMMILL_MAX_MEMORY, or half of what the machine or its container has.
  static std::size_t default_limit();

  /// Throws limit_exceeded if `bytes` more would not fit.
  void require(std::size_t bytes) const;
  /// The error for a job that would need about `needed` bytes.
  [[nodiscard]] Error refusal(std::optional<std::size_t> needed = {}) const;
  void add(std::size_t bytes) { used_ += bytes; }
  void release(std::size_t bytes) { used_ -= bytes; }

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] std::size_t limit() const { return limit_; }

 private:
  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

using Budget = std::shared_ptr<MemoryBudget>;

/// Growing bytes that count against a budget, and can become an Arrow buffer without a copy.
class Bytes {
 public:
  static constexpr std::size_t wide_load = 32;

  explicit Bytes(Budget budget) : budget_(std::move(budget)) {}
  Bytes(Bytes&& other) noexcept { swap(other); }
  Bytes& operator=(Bytes&& other) noexcept {
    swap(other);
    return *this;
  }
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes();

  /// For scratch space, whose size something else bounds.
  static Bytes unlimited() { return Bytes(std::make_shared<MemoryBudget>(SIZE_MAX)); }

  /// Adds `count` uninitialised bytes and returns where they begin.
  char* extend(std::size_t count) {
    if (count > capacity_ - size_) [[unlikely]]
      grow(count);
    size_ += count;
    return data_ + size_ - count;
  }
  void append(std::string_view text) {
    if (!text.empty()) std::memcpy(extend(text.size()), text.data(), text.size());
  }
  /// The same, quicker for short text, if `wide_load` bytes from its start may be read.
  void append_padded(std::string_view text) {
    if (text.size() > wide_load || capacity_ - size_ < wide_load) {
      append(text);
      return;
    }
    std::memcpy(data_ + size_, std::to_address(text.begin()), wide_load);
    size_ += text.size();
  }
  void fill(std::size_t count, char byte) {
    if (count > 0) std::memset(extend(count), byte, count);
  }
  template <class T>
  void push(T value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }
  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {reinterpret_cast<T*>(data_), size_ / sizeof(T)};
  }

  /// Keeps the first `size` bytes, and the capacity.
  void truncate(std::size_t size) { size_ = size; }

  void reserve(std::size_t capacity);
  /// Gives back spare capacity, where there is enough of it to be worth a copy.
  void shrink();

  [[nodiscard]] std::string_view view() const { return {data_, size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] const Budget& budget() const { return budget_; }

  /// Hands the bytes over, and is empty afterwards.
  std::shared_ptr<arrow::Buffer> to_arrow();

 private:
  void grow(std::size_t count);
  void move_to(std::size_t capacity);
  void swap(Bytes& other) noexcept;

  char* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  Budget budget_;
};

}  // namespace streammill
