#pragma once

#include "broker/broker.h"
#include "lake/catalog.h"
#include "land/spec.h"
#include "land/status.h"

namespace streammill::land {

/// Whether it is an outage, after which the same step may succeed.
bool may_pass(const Error& error);

/// Lands until the spec's end, or until the controls finish it. It waits out an outage for as long
/// as the call's timeout allows, and gives a function three tries on each batch.
Status run(Broker& broker, const lake::Lake& lake, PipelineSpec spec, const Controls& controls,
           Call& call);

}  // namespace streammill::land
