#include "cli/output/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <random>

#include "base/text.h"
#include "cli/console.h"

namespace streammill::cli {

OutputFile::OutputFile(const std::string& name, const std::stop_token& stop)
    : quoted_name_(in_quotes(name)) {
  struct stat existing{};
  const bool exists = stat(name.c_str(), &existing) == 0;
  if (exists && (!S_ISREG(existing.st_mode) || name == "/dev/stdout")) {
    descriptor_ = open(name.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail();
    return;
  }
  if (exists && access(name.c_str(), W_OK) != 0) fail();
  target_ = exists ? std::filesystem::canonical(name) : std::filesystem::path(name);
  draft_ = target_.parent_path() / fmt(".streammill-{:08x}.part", std::random_device()());
  on_interrupt_.emplace(stop, [this] { unlink(draft_.c_str()); });
  const mode_t mode = exists ? existing.st_mode & 0777U : 0666U;
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail();
  if (exists) fchmod(descriptor_, mode);
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) const {
  write_all(descriptor_, bytes, quoted_name_);
}

void OutputFile::commit() {
  if (draft_.empty()) return;
  if (fsync(descriptor_) != 0 || std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
}

void OutputFile::fail() const { throw_from_errno(fmt("cannot write to {}", quoted_name_)); }

}  // namespace streammill::cli
