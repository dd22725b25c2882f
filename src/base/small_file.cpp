#include "base/small_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

[[noreturn]] void refuse_unreadable(std::string_view name) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(ErrorCode::invalid_config,
              fmt("cannot read {} ({}). Check the path and its permissions.", name, cause));
}

std::string read_all(FILE* stream, std::size_t max_bytes, std::string_view name) {
  std::string bytes(max_bytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream));
  if (std::ferror(stream) != 0) refuse_unreadable(name);
  if (bytes.size() > max_bytes) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} is larger than the limit of {}. Check that it is the right file.", name,
                    format_bytes(max_bytes)));
  }
  return bytes;
}

}  // namespace

std::string read_small_file(const std::filesystem::path& file, std::size_t max_bytes,
                            std::string_view what) {
  const std::string name = fmt("{} {}", what, in_quotes(file.native()));
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(std::fopen(file.c_str(), "rbe"), &std::fclose);
  if (!stream) refuse_unreadable(name);
  return read_all(stream.get(), max_bytes, name);
}

std::string read_standard_input(std::size_t max_bytes) {
  return read_all(stdin, max_bytes, "standard input");
}

}  // namespace streammill
