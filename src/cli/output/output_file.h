#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace streammill::cli {

/// A file that appears whole or not at all: until commit(), a failure or Ctrl-C leaves whatever
/// had its name. A device or a named pipe is written directly.
class OutputFile {
 public:
  OutputFile(const std::string& name, const std::stop_token& stop);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  OutputFile(OutputFile&&) = delete;
  OutputFile& operator=(OutputFile&&) = delete;
  ~OutputFile();

  void write(std::string_view bytes) const;
  void commit();

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void fail() const;

  std::string quoted_name_;
  std::filesystem::path target_;
  std::string draft_;
  int descriptor_ = -1;
  std::optional<std::stop_callback<std::function<void()>>> on_interrupt_;
};

}  // namespace streammill::cli
