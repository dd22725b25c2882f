#include "jobs/log.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "jobs/files.h"

namespace streammill::jobs {
namespace {

constexpr std::size_t longest_line = 16 * kibibyte;
constexpr std::string_view output_mark = " | ";
constexpr std::string_view note_mark = " * ";
/// The note that begins each file but the first.
constexpr std::string_view continued = "continued";

std::filesystem::path older(const std::filesystem::path& file) { return file.native() + ".1"; }

Descriptor open_to_read(const std::filesystem::path& file) {
  Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened && errno != ENOENT) fail_to("read", file);
  return opened;
}

std::string line_of(std::string_view time, std::string_view mark, std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  return fmt("{}{}{}\n", time, mark, text);
}

LogLine parse_line(std::string_view line) {
  const std::string_view time = line.substr(0, line.find(' '));
  line.remove_prefix(time.size());
  return {.time = printable(time),
          .is_note = line.starts_with(note_mark),
          .text = printable_lines(line.substr(std::min(line.size(), note_mark.size())))};
}

}  // namespace

LogWriter::LogWriter(std::filesystem::path file, std::size_t file_bytes)
    : path_(std::move(file)), file_bytes_(file_bytes) {
  reopen();
}

void LogWriter::reopen() {
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const off_t end = file_ ? lseek(file_.number(), 0, SEEK_END) : 0;
  size_ = static_cast<std::size_t>(std::max<off_t>(end, 0));
}

void LogWriter::write(std::string_view output) {
  unfinished_ += output;
  const std::string time = format_time(wall_clock_now());
  std::string lines;
  std::string_view rest = unfinished_;
  while (rest.size() > longest_line || rest.find('\n') != std::string_view::npos) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), longest_line));
    lines += line_of(time, output_mark, line);
    rest.remove_prefix(line.size());
    if (rest.starts_with('\n')) rest.remove_prefix(1);
    if (size_ + lines.size() >= file_bytes_) append(std::exchange(lines, {}));
  }
  unfinished_.erase(0, unfinished_.size() - rest.size());
  append(lines);
}

void LogWriter::note(std::string_view text, LogLevel level) {
  if (!unfinished_.empty()) write("\n");
  const std::string time = format_time(wall_clock_now());
  const std::string label = level == LogLevel::info ? "" : fmt("{}: ", name_of(level));
  for (const std::string& line : split(text, '\n')) append(line_of(time, note_mark, label + line));
}

void LogWriter::append(const std::string& lines) {
  if (lines.empty()) return;
  std::string opening;
  if (size_ >= file_bytes_) {
    if (std::rename(path_.c_str(), older(path_).c_str()) != 0 && errno != ENOENT) return;
    reopen();
    opening = line_of(lines.substr(0, lines.find(' ')), note_mark, continued);
  }
  const std::string bytes = opening + lines;
  const ssize_t written = ::write(file_.number(), bytes.data(), bytes.size());
  size_ += static_cast<std::size_t>(std::max<ssize_t>(written, 0));
}

std::string LogLine::whole() const {
  return fmt("{}{}{}", time, is_note ? note_mark : output_mark, text);
}

LogEntry LogLine::entry(std::string source) const {
  LogEntry entry{.source = std::move(source), .is_output = !is_note, .message = text};
  try {
    entry.time = parse_time(time, {});
  } catch (const Error&) {
    // A full disk has cut the line before it.
    entry.message = whole();
  }
  const std::size_t colon = text.find(": ");
  if (!is_note || colon == std::string::npos) return entry;
  if (const std::optional<LogLevel> level = log_level_named(text.substr(0, colon))) {
    entry.level = *level;
    entry.message = text.substr(colon + 2);
  }
  return entry;
}

std::vector<LogLine> LogReader::read() {
  std::vector<LogLine> lines;
  // Opened first, so that all which was written before a rotation is drained below.
  Descriptor newest = is_named(file_, path_) ? Descriptor() : open_to_read(path_);
  drain(lines);
  if (!newest) return lines;
  if (!is_named(file_, older(path_))) {
    unbroken_ = false;
    file_ = open_to_read(older(path_));
    if (is_named(newest, older(path_))) file_ = Descriptor();
    drain(lines);
  }
  file_ = std::move(newest);
  drain(lines);
  return lines;
}

void LogReader::drain(std::vector<LogLine>& lines) {
  if (!file_) return;
  std::array<char, 64 * kibibyte> block{};
  ssize_t count = 0;
  while ((count = ::read(file_.number(), block.data(), block.size())) > 0) {
    unfinished_.append(block.data(), static_cast<std::size_t>(count));
  }
  std::string_view rest = unfinished_;
  for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    LogLine line = parse_line(rest.substr(0, end));
    rest.remove_prefix(end + 1);
    if (!line.is_note || line.text != continued) {
      lines.push_back(std::move(line));
    } else if (!unbroken_) {
      lines.push_back({.time = line.time, .text = "[lines before this one may have been dropped]"});
    }
    unbroken_ = true;
  }
  unfinished_.erase(0, unfinished_.size() - rest.size());
}

std::string printable_lines(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view run = text.substr(0, text.find_first_of("\t\n"));
    const std::string_view separator = text.substr(run.size(), 1);
    shown.append(printable(run)).append(separator);
    text.remove_prefix(run.size() + separator.size());
  }
  return shown;
}

}  // namespace streammill::jobs
