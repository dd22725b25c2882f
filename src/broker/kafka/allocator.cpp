// librdkafka makes several small allocations for each message, and frees some on another thread,
// which is glibc's worst case. cmake/rdkafka.cmake points it at mimalloc and at these. It also
// frees what glibc and curl have allocated for it, so these ask whose the memory is.

#include <mimalloc.h>

#include <cstdlib>

namespace {

/// It would reserve a gibibyte at a time, which a cap on the address space cannot spare.
[[gnu::constructor]] void reserve_little() {
  constexpr long kibibytes = 32 * 1024;
  mi_option_set(mi_option_arena_reserve, kibibytes);
}

}  // namespace

extern "C" [[gnu::visibility("hidden")]] void rdkafka_free(void* memory) {
  if (mi_is_in_heap_region(memory)) {
    mi_free(memory);
  } else {
    std::free(memory);
  }
}

extern "C" [[gnu::visibility("hidden")]] void* rdkafka_realloc(void* memory, std::size_t size) {
  return mi_is_in_heap_region(memory) ? mi_realloc(memory, size) : std::realloc(memory, size);
}
