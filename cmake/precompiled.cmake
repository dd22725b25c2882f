# Libraries' headers are compiled once and kept in the environment. target_precompile_headers would
# keep them in build/, and ccache could then share nothing between checkouts.

set(common_headers
    algorithm array atomic bit charconv chrono cmath compare cstdint cstdio cstdlib cstring deque
    exception filesystem fstream functional limits map memory mutex numeric optional random ranges
    set span stop_token string string_view thread tuple unordered_map unordered_set utility variant
    vector
    arrow/array.h arrow/buffer.h arrow/builder.h arrow/chunked_array.h arrow/datum.h
    arrow/record_batch.h arrow/table.h arrow/type.h arrow/type_traits.h
    arrow/util/key_value_metadata.h
    nlohmann/json.hpp)

# precompile(TARGET OPTIONS option... HEADERS header...)
# OPTIONS are those of the target's that its headers must be compiled with too.
function(precompile target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "OPTIONS;HEADERS")
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
  list(APPEND flags -std=c++${CMAKE_CXX_STANDARD} -isystem "${CMAKE_PREFIX_PATH}/include"
       ${given_OPTIONS} -fpch-instantiate-templates -Xclang -fno-pch-timestamp)
  string(MD5 key "${flags} ${given_HEADERS}")
  set(stem "${CMAKE_PREFIX_PATH}/precompiled/${key}")

  file(LOCK "${stem}.lock" GUARD FUNCTION)
  if(NOT EXISTS "${stem}.pch")
    list(TRANSFORM given_HEADERS REPLACE ".+" "#include <\\0>\n")
    file(WRITE "${stem}.h" ${given_HEADERS})
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -x c++-header "${stem}.h" -o "${stem}.pch"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  target_compile_options(${target} PRIVATE ${given_OPTIONS} "SHELL:-include-pch \"${stem}.pch\"")
endfunction()
