# The flags of scripts/sanitize's builds. They replace those of the release, so that the precompiled
# headers and the linker get them too.

if(SANITIZER STREQUAL "address")
  # Optimising all these checks takes longer than it saves in running the tests.
  set(checks "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
elseif(SANITIZER STREQUAL "thread")
  set(checks "-O1 -fsanitize=thread")
elseif(SANITIZER)
  message(FATAL_ERROR "There is no sanitizer '${SANITIZER}'. Choose address or thread.")
endif()

if(SANITIZER)
  set(CMAKE_CXX_FLAGS_RELEASE "${checks} -DNDEBUG -gline-tables-only -fno-omit-frame-pointer")
endif()
