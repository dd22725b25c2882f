#include "cli/check_report.h"

#include "cli/command.h"
#include "cli/console.h"

namespace streammill::cli {

int report(const ProfileCheck& check) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(check.steps.size());
  for (const CheckedStep& step : check.steps) {
    // The failure's own words follow, as the error.
    rows.push_back({step.name, step.status, step.status == "failed" ? "" : step.detail});
  }
  print_rows({}, rows);
  if (check.failure) throw Error(*check.failure);
  return exit_code::success;
}

}  // namespace streammill::cli
