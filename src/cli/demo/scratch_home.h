#pragma once

#include <filesystem>

namespace streammill::cli {

/// A new temporary folder, which is this process's home folder from now on. It is removed with
/// this. Make it before any thread that reads the environment.
class ScratchHome {
 public:
  ScratchHome();
  ScratchHome(const ScratchHome&) = delete;
  ScratchHome& operator=(const ScratchHome&) = delete;
  ScratchHome(ScratchHome&&) = delete;
  ScratchHome& operator=(ScratchHome&&) = delete;
  ~ScratchHome();

 private:
  std::filesystem::path folder_;
};

}  // namespace streammill::cli
