# The environment's clang, with GCC's standard library and the sysroot's glibc. clang is chosen for
# its precompiled headers, which cut a build from nothing to a third.
set(environment "$ENV{STREAMMILL_ENV}")
cmake_host_system_information(RESULT machine QUERY OS_PLATFORM)
set(triple "${machine}-conda-linux-gnu")

set(CMAKE_CXX_COMPILER "${environment}/bin/clang")
string(JOIN " " CMAKE_CXX_FLAGS_INIT --driver-mode=g++ --no-default-config --target=${triple}
       "--sysroot=${environment}/${triple}/sysroot" "--gcc-toolchain=${environment}")
