#pragma once

#include "bindings.h"

namespace streammill::python {

void bind_stretches(nb::module_& module, nb::class_<Client>& client);

}  // namespace streammill::python
