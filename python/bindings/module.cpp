#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include "base/version.h"

NB_MODULE(_core, module) { module.def("version", &streammill::version); }
