#include "base/file_lock.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill {

bool is_file_locked(const std::filesystem::path& file) {
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened && errno == ENOENT) return false;
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (opened && fcntl(opened.number(), F_OFD_GETLK, &lock) == 0) return lock.l_type != F_UNLCK;
  const std::string cause = lower_case(std::generic_category().message(errno));
  throw Error(ErrorCode::io, fmt("cannot read {}: {}.", in_quotes(file.native()), cause));
}

}  // namespace streammill
