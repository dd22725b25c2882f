#include "base/small_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill {

std::string read_small_file(const std::filesystem::path& file, std::size_t max_bytes,
                            std::string_view what) {
  std::string bytes(max_bytes + 1, '\0');
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(file.c_str(), "rbe"), &std::fclose);
  if (stream) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(ErrorCode::invalid_config,
                fmt("cannot read {} {} ({}). Check the path and its permissions.", what,
                    in_quotes(file.native()), cause));
  }
  if (bytes.size() > max_bytes) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} {} is larger than the limit of {}. Check that it is the right file.", what,
                    in_quotes(file.native()), format_bytes(max_bytes)));
  }
  return bytes;
}

}  // namespace streammill
