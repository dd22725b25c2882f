// librdkafka makes several small allocations for each message, and frees some on another thread,
// which is glibc's worst case. cmake/rdkafka.cmake points it at mimalloc and at these. It also
// frees what glibc and curl have allocated for it, so these ask whose the memory is.

#include <mimalloc.h>

#include <cstdlib>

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
