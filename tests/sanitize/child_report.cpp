// The sandbox's child may neither open a file nor write to one, and a test may well expect it to
// die. So it maps a file before it is confined, and whatever a sanitizer prints is copied there for
// scripts/sanitize to find. The sandbox itself is the one that is shipped.

#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "sql/sandbox/child.h"

namespace {

constexpr std::size_t capacity = 1 << 20;

char* report = nullptr;
std::size_t length = 0;

[[gnu::constructor]] void map_report() {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").replace_filename("reports");
  std::filesystem::create_directory(folder);
  std::string name = folder / "XXXXXX";
  const int file = mkstemp(name.data());
  if (file < 0 || ftruncate(file, capacity) != 0) std::abort();
  void* memory = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) std::abort();
  close(file);
  report = static_cast<char*>(memory);
}

[[clang::disable_sanitizer_instrumentation]] bool holds(const char* text, const char* part) {
  for (; *text != '\0'; ++text) {
    std::size_t same = 0;
    while (part[same] != '\0' && text[same] == part[same]) ++same;
    if (part[same] == '\0') return true;
  }
  return false;
}

}  // namespace

/// The sanitizer is in the middle of a report, so this must call nothing that it watches.
// NOLINTNEXTLINE(readability-identifier-naming,clang-diagnostic-reserved-identifier): its name
extern "C" [[clang::disable_sanitizer_instrumentation]] void __sanitizer_on_print(
    const char* text) {
  // Its own memory counts against the child's cap, and may be what reaches it.
  if (holds(text, "Sanitizer: out of memory"))
    syscall(SYS_exit_group, streammill::sql::out_of_memory_code);
  for (; report != nullptr && *text != '\0'; ++text) {
    const std::size_t at = __atomic_fetch_add(&length, 1, __ATOMIC_RELAXED);
    if (at < capacity) report[at] = *text;
  }
}

/// The address sanitizer asks for the signal stack at every throw, and dies if that is refused.
extern "C" [[clang::disable_sanitizer_instrumentation]] int sigaltstack(const stack_t* ss,
                                                                        stack_t* oss) noexcept {
  if (syscall(SYS_sigaltstack, ss, oss) != 0 && oss != nullptr) *oss = {.ss_flags = SS_DISABLE};
  return 0;
}
