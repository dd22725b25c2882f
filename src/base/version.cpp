#include "base/version.h"

namespace streammill {

std::string_view version() { return STREAMMILL_VERSION; }

}  // namespace streammill
