#pragma once

#include <string>
#include <utility>

#include "read/progress.h"

namespace streammill::cli {

/// One line on standard error that is redrawn while work goes on, and removed afterwards.
class ProgressLine {
 public:
  explicit ProgressLine(std::string label) : label_(std::move(label)) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ProgressLine(ProgressLine&&) = delete;
  ProgressLine& operator=(ProgressLine&&) = delete;
  ~ProgressLine() { clear(); }

  /// Only for a terminal.
  void draw(const std::string& text);
  void clear();

  /// Empty unless standard error is a terminal. Must not outlive this object.
  ProgressCallback callback();

 private:
  std::string label_;
  std::size_t drawn_width_ = 0;
};

}  // namespace streammill::cli
