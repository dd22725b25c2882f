#include "sql/duckdb_api.h"

#include <dlfcn.h>

#include <filesystem>
#include <new>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill::sql {
namespace {

constexpr const char* library_name = "libduckdb.so";

[[noreturn]] void fail_to_load() {
  throw Error(ErrorCode::internal,
              fmt("cannot load DuckDB ({}). Install streammill again.", printable(dlerror())));
}

void* open_library() {
  constexpr int mode = RTLD_LAZY | RTLD_LOCAL;
  // The wheel has it beside this library. By its bare name, another package's copy could answer.
  if (Dl_info self{}; dladdr(library_name, &self) != 0) {
    const auto beside = std::filesystem::path(self.dli_fname).replace_filename(library_name);
    if (void* library = dlopen(beside.c_str(), mode)) return library;
  }
  void* library = dlopen(library_name, mode);
  if (library == nullptr) fail_to_load();
  return library;
}

template <class Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) fail_to_load();
}

Api load() {
  void* library = open_library();
  Api api{};
#define STREAMMILL_FIND(name) find(library, "duckdb_" #name, api.name);
  STREAMMILL_DUCKDB_FUNCTIONS(STREAMMILL_FIND)
#undef STREAMMILL_FIND
  return api;
}

}  // namespace

const Api& duck() {
  static const Api api = load();
  return api;
}

void check_conversion(duckdb_error_data error) {
  const Owned<duckdb_error_data, &Api::destroy_error_data> owned(error);
  if (error == nullptr || !duck().error_data_has_error(error)) return;
  if (std::string_view(duck().error_data_message(error)) == std::bad_alloc().what()) {
    check(arrow::Status::OutOfMemory(""));
  }
  throw Error(ErrorCode::invalid_query,
              fmt("a column cannot pass between Arrow and SQL ({}). Cast it, or leave it out.",
                  printable(duck().error_data_message(error))));
}

}  // namespace streammill::sql
