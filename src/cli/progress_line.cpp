#include "cli/progress_line.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "cli/console.h"
#include "cli/text_width.h"

namespace streammill::cli {

void ProgressLine::draw(const std::string& text) {
  // A line that wraps could not be drawn over.
  const std::size_t room = terminal_width(STDERR_FILENO) - 1;
  std::string line = fmt("{}: {}", printable(label_), text);
  if (text_width(line) > room) line = std::string(start_within(text, room));
  drawn_width_ = std::max(drawn_width_, text_width(line));
  line.append(drawn_width_ - text_width(line), ' ');
  std::fprintf(stderr, "\r%s", line.c_str());
}

void ProgressLine::clear() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(drawn_width_), "");
  drawn_width_ = 0;
}

ProgressCallback ProgressLine::callback() {
  if (!is_terminal(STDERR_FILENO)) return nullptr;
  return [this](const Progress& progress) { draw(progress.line()); };
}

}  // namespace streammill::cli
