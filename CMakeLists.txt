cmake_minimum_required(VERSION 3.29)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(streammill VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_COMPILER_LAUNCHER ccache)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINKER_TYPE MOLD)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_link_options(LINKER:--as-needed)
include(cmake/precompiled.cmake)
include(cmake/rdkafka.cmake)
include(cmake/sanitize.cmake)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
file(GLOB nanobind_ROOT "${CMAKE_PREFIX_PATH}/lib/python3.*/site-packages/nanobind/cmake")
find_package(nanobind CONFIG REQUIRED)

# Every library comes from the one environment, so plain names find them all.
add_library(settings INTERFACE)
target_include_directories(settings INTERFACE src)
target_include_directories(settings SYSTEM INTERFACE "${CMAKE_PREFIX_PATH}/include")
target_link_directories(settings INTERFACE "${CMAKE_PREFIX_PATH}/lib")
target_compile_options(settings INTERFACE -Wall -Wextra -Wshadow -Werror
                       -Wno-missing-field-initializers)

# build/python/streammill is the importable package, laid out as in the wheel.
set(package "${CMAKE_BINARY_DIR}/python/streammill")

# The engine is one shared library, so the command and the Python module ship it once.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/src/cli/main\\.cpp$")
add_library(engine SHARED ${engine_sources})
set_target_properties(engine PROPERTIES OUTPUT_NAME streammill
                      LIBRARY_OUTPUT_DIRECTORY "${package}/lib")
set_source_files_properties(src/base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS STREAMMILL_VERSION="${PROJECT_VERSION}")
target_include_directories(engine SYSTEM PRIVATE "${DUCKDB_INCLUDE}")
precompile(engine OPTIONS -fPIC -fno-semantic-interposition -fvisibility-inlines-hidden
           HEADERS ${common_headers})
target_link_options(engine PRIVATE LINKER:-Bsymbolic-functions)
if(NOT SANITIZER) # A sanitizer's functions are in the program that loads the library.
  target_link_options(engine PRIVATE LINKER:--no-undefined)
endif()
target_link_libraries(engine PUBLIC settings arrow pthread
                      PRIVATE
                      aws-c-common
                      aws-checksums
                      aws-cpp-sdk-core
                      crypto
                      curl
                      dl
                      kafka_client
                      parquet
                      protobuf
                      simdjson
                      sodium
                      sqlite3
                      ssl
                      yaml-cpp
                      z)

add_executable(command src/cli/main.cpp)
set_target_properties(command PROPERTIES OUTPUT_NAME streammill
                      RUNTIME_OUTPUT_DIRECTORY "${package}/bin")
target_link_libraries(command PRIVATE engine)

file(GLOB binding_sources CONFIGURE_DEPENDS python/bindings/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN streammill ${binding_sources})
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
target_link_libraries(_core PRIVATE engine)

# Python 3.11 lacks the stable ABI that nanobind needs, so its wheel has a module of its own.
# scripts/wheel fetches these headers before it builds this target.
cmake_path(REPLACE_FILENAME CMAKE_PREFIX_PATH python-3.11 OUTPUT_VARIABLE python311)
add_library(_core_cp311 MODULE EXCLUDE_FROM_ALL ${binding_sources} "${NB_DIR}/src/nb_combined.cpp")
set_target_properties(_core_cp311 PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
                      EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(_core_cp311 SYSTEM PRIVATE "${python311}/include/python3.11"
                           "${NB_DIR}/include" "${NB_DIR}/ext/robin_map/include")
target_compile_definitions(_core_cp311 PRIVATE NB_DOMAIN=streammill NB_COMPACT_ASSERTIONS)
set_source_files_properties("${NB_DIR}/src/nb_combined.cpp" PROPERTIES
                            COMPILE_OPTIONS "-w;-fno-strict-aliasing")
target_link_libraries(_core_cp311 PRIVATE engine)

# Links rather than copies: an edit to the Python source needs no build.
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}/python/streammill"
     python/streammill/*.py python/streammill/*.pyi python/streammill/py.typed)
foreach(name IN LISTS python_sources)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY "${package}/${folder}")
  file(CREATE_LINK "${CMAKE_SOURCE_DIR}/python/streammill/${name}" "${package}/${name}" SYMBOLIC)
endforeach()

add_custom_target(product DEPENDS command _core)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
add_executable(engine_tests ${test_sources})
target_include_directories(engine_tests PRIVATE tests/cpp)
precompile(engine_tests OPTIONS -O0 HEADERS ${common_headers} gmock/gmock.h gtest/gtest.h)
target_link_libraries(engine_tests PRIVATE engine gmock gtest gtest_main)
add_dependencies(engine_tests command) # It is the sandbox's child process.

foreach(name options child_report)
  add_library(sanitizer_${name} OBJECT EXCLUDE_FROM_ALL tests/sanitize/${name}.cpp)
  target_link_libraries(sanitizer_${name} PRIVATE settings)
endforeach()
if(SANITIZER)
  target_link_libraries(engine_tests PRIVATE sanitizer_options)
  target_link_libraries(command PRIVATE sanitizer_options sanitizer_child_report)
endif()

# scripts/fuzz builds these with clang. They are here for the linter's compile commands.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_targets PRIVATE settings)

add_executable(bare_consumer bench/bare_consumer.cpp)
target_link_libraries(bare_consumer PRIVATE settings rdkafka)
add_executable(bare_consumer_mimalloc bench/bare_consumer.cpp src/broker/kafka/allocator.cpp)
set_target_properties(bare_consumer_mimalloc PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(bare_consumer_mimalloc PRIVATE settings kafka_client dl pthread)

add_executable(keyed_commits bench/keyed_commits.cpp)
target_link_libraries(keyed_commits PRIVATE engine)
