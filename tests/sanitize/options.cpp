// The sanitizers' options are compiled in, as the sandbox's child gets no environment.
// ASAN_OPTIONS and TSAN_OPTIONS override them in the test program.

#include <sanitizer/asan_interface.h>
#include <sanitizer/tsan_interface.h>

// The environment has addr2line but no llvm-symbolizer. A failed assertion of the standard library
// aborts. The sandbox expects malloc to fail at its cap.
#define STREAMMILL_OPTIONS "allow_addr2line=1 handle_abort=1 allocator_may_return_null=1 "

const char* __asan_default_options() { return STREAMMILL_OPTIONS "strict_init_order=1"; }

// With each library's whole path, scripts/sanitize can name the frames of the child.
const char* __tsan_default_options() {
  return STREAMMILL_OPTIONS "second_deadlock_stack=1 stack_trace_format='    #%n %f %S (%m+%o)'";
}

// These libraries are not instrumented, so their atomics are unseen: counts of owners, task queues,
// and the guards of values made on first use. Whatever they hand between threads seems to race.
const char* __tsan_default_suppressions() { return "race:libarrow.so\nrace:libduckdb.so\n"; }
