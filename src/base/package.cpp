#include "base/package.h"

#include <dlfcn.h>

namespace streammill {

std::filesystem::path package_folder() {
  static constexpr char inside = 0;
  Dl_info self{};
  dladdr(&inside, &self);
  return std::filesystem::path(self.dli_fname).parent_path() / "..";
}

}  // namespace streammill
