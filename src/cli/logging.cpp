#include "cli/logging.h"

#include "base/text.h"
#include "cli/console.h"

namespace streammill::cli {

Option log_format_option() {
  return {.name = "--log-format",
          .value = "text|json",
          .help = "How log entries are written. Default: STREAMMILL_LOG_FORMAT, else text"};
}

LogFormat log_format_in(const Invocation& invocation) {
  return choose_log_format(invocation.value(log_format_option().name));
}

void tell(LogLevel level, std::string_view text) {
  if (log_format()) {
    write_log({.level = level, .message = std::string(text)});
  } else {
    note(fmt("{}: {}", name_of(level), text));
  }
}

}  // namespace streammill::cli
