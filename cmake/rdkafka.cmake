# A copy of librdkafka's static library that allocates through src/broker/kafka/allocator.cpp.
# Nothing else in the process changes its allocator.

set(original "${CMAKE_PREFIX_PATH}/lib/librdkafka.a")
set(renamed "${CMAKE_BINARY_DIR}/librdkafka_mimalloc.a")
set(renames malloc=mi_malloc calloc=mi_calloc realloc=rdkafka_realloc free=rdkafka_free)
list(TRANSFORM renames PREPEND --redefine-sym=)
add_custom_command(OUTPUT "${renamed}" DEPENDS "${original}"
                   COMMAND objcopy --strip-debug ${renames} "${original}" "${renamed}")
add_custom_target(rename_allocator DEPENDS "${renamed}")

add_library(kafka_client INTERFACE)
add_dependencies(kafka_client rename_allocator)
target_link_libraries(kafka_client INTERFACE "${renamed}" mimalloc crypto curl lz4 sasl2 ssl z zstd)
target_link_options(kafka_client INTERFACE LINKER:--exclude-libs,librdkafka_mimalloc.a)
