#include "cli/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "cli/logging.h"
#include "cli/text_width.h"

namespace streammill::cli {
namespace {

/// Hides what is typed for as long as it lives.
class HiddenTyping {
 public:
  HiddenTyping() {
    tcgetattr(STDIN_FILENO, &usual_);
    termios hidden = usual_;
    hidden.c_lflag = (hidden.c_lflag & ~tcflag_t{ECHO}) | tcflag_t{ECHONL};
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden);
  }
  HiddenTyping(const HiddenTyping&) = delete;
  HiddenTyping& operator=(const HiddenTyping&) = delete;
  HiddenTyping(HiddenTyping&&) = delete;
  HiddenTyping& operator=(HiddenTyping&&) = delete;
  // Flushing keeps the rest of a pasted key from reaching the shell.
  ~HiddenTyping() { tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual_); }

 private:
  termios usual_{};
};

}  // namespace

void throw_from_errno(std::string_view failure) {
  const std::string cause = lower_case(std::generic_category().message(errno));
  throw Error(ErrorCode::io, fmt("{}: {}.", failure, cause));
}

void write_all(int descriptor, std::string_view bytes, std::string_view destination) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      throw ClosedPipe();
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      throw_from_errno(fmt("cannot write to {}", destination));
    }
  }
}

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "standard output"); }

void note(std::string_view text) {
  std::string lines;
  for (const std::string& line : split(text, '\n')) lines += printable(line) + "\n";
  std::fputs(lines.c_str(), stderr);
}

void warn(std::string_view text) {
  if (!text.empty()) tell(LogLevel::warning, text);
}

void print_rows(const std::vector<std::string>& header,
                const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::vector<std::string>> lines = rows;
  if (!header.empty()) lines.insert(lines.begin(), header);
  std::vector<std::size_t> widths;
  for (auto& cells : lines) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = printable(cells[i]);
      widths[i] = std::max(widths[i], text_width(cells[i]));
    }
  }
  std::string text;
  for (const auto& cells : lines) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line += cells[i] + std::string(widths[i] + 2 - text_width(cells[i]), ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  print(text);
}

std::string ask(std::string_view prompt, Call& call) {
  write_all(STDERR_FILENO, prompt, "standard error");
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (poll(&input, 1, static_cast<int>(Call::wait_slice.count())) <= 0) call.check();
  std::string line(max_answer_bytes, '\0');
  const ssize_t size = ::read(STDIN_FILENO, line.data(), line.size());
  line.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return line;
}

std::string ask_unseen(std::string_view prompt, Call& call) {
  const HiddenTyping hidden;
  return ask(prompt, call);
}

bool is_terminal(int descriptor) { return isatty(descriptor) == 1; }

std::size_t terminal_width(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return size.ws_col;
  return 80;
}

}  // namespace streammill::cli
