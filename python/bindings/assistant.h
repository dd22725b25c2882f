#pragma once

#include "bindings.h"

namespace streammill::python {

void bind_assistant(nb::module_& module);

}  // namespace streammill::python
