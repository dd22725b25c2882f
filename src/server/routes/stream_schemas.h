#pragma once

#include "server/schema.h"

/// The forms in which watch/ writes its facts.
namespace streammill::server {

Schema stream_schema();
Schema stream_result_schema();
Schema analysis_schema();
/// As Viewer::slot() gives it.
Schema slot_schema();
/// The `error` of a refusal, inside an answer that succeeds.
Schema problem_schema();

}  // namespace streammill::server
