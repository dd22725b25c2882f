#include "base/error.h"

namespace streammill {

std::string_view name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "invalid_argument";
    case ErrorCode::invalid_config:
      return "invalid_config";
    case ErrorCode::unreachable:
      return "unreachable";
    case ErrorCode::tls:
      return "tls";
    case ErrorCode::authentication:
      return "authentication";
    case ErrorCode::authorization:
      return "authorization";
    case ErrorCode::broker:
      return "broker";
    case ErrorCode::topic_not_found:
      return "topic_not_found";
    case ErrorCode::offset_out_of_range:
      return "offset_out_of_range";
    case ErrorCode::group_in_use:
      return "group_in_use";
    case ErrorCode::invalid_query:
      return "invalid_query";
    case ErrorCode::invalid_schema:
      return "invalid_schema";
    case ErrorCode::registry:
      return "registry";
    case ErrorCode::timeout:
      return "timeout";
    case ErrorCode::incomplete_read:
      return "incomplete_read";
    case ErrorCode::incomplete_write:
      return "incomplete_write";
    case ErrorCode::table_not_found:
      return "table_not_found";
    case ErrorCode::unsupported_table:
      return "unsupported_table";
    case ErrorCode::storage:
      return "storage";
    case ErrorCode::commit_conflict:
      return "commit_conflict";
    case ErrorCode::commit_unknown:
      return "commit_unknown";
    case ErrorCode::pipeline_stopped:
      return "pipeline_stopped";
    case ErrorCode::limit_exceeded:
      return "limit_exceeded";
    case ErrorCode::io:
      return "io";
    case ErrorCode::cancelled:
      return "cancelled";
    case ErrorCode::internal:
      break;
  }
  return "internal";
}

}  // namespace streammill
