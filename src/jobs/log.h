#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "base/log.h"

namespace streammill::jobs {

/// A log is two files of about this size: FILE, and before it FILE.1.
constexpr std::size_t log_file_bytes = 2 * mebibyte;

/// Puts the time before each line. A full disk loses lines rather than stop their program.
class LogWriter {
 public:
  explicit LogWriter(std::filesystem::path file, std::size_t file_bytes = log_file_bytes);

  /// Any piece of a program's output. A very long line is split.
  void write(std::string_view output);
  /// A line of our own, after what the program had written.
  void note(std::string_view text, LogLevel level = LogLevel::info);

 private:
  void reopen();
  void append(const std::string& lines);

  std::filesystem::path path_;
  std::size_t file_bytes_;
  Descriptor file_;
  std::size_t size_ = 0;
  std::string unfinished_;
};

struct LogLine {
  std::string time;
  /// Ours, not the program's.
  bool is_note = false;
  /// Made printable.
  std::string text;

  /// As the file has it.
  [[nodiscard]] std::string whole() const;
  [[nodiscard]] LogEntry entry(std::string source) const;
};

/// Reads a log from its oldest line on, across rotations. Says so in a line where some are lost.
class LogReader {
 public:
  explicit LogReader(std::filesystem::path file) : path_(std::move(file)) {}

  /// The whole lines that have come since the last call. The log need not exist yet.
  std::vector<LogLine> read();

 private:
  void drain(std::vector<LogLine>& lines);

  std::filesystem::path path_;
  Descriptor file_;
  /// Whether all before `file_` has been read.
  bool unbroken_ = false;
  std::string unfinished_;
};

/// printable(), but with tabs and line ends left as they are.
std::string printable_lines(std::string_view text);

}  // namespace streammill::jobs
