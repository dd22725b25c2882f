#include "server/route.h"

namespace streammill::server {

Reply::Reply(const Json& value)
    : body(value.dump(-1, ' ', false, Json::error_handler_t::replace)) {}

Reply Reply::written(std::string text) {
  Reply reply;
  reply.body = std::move(text);
  return reply;
}

std::string_view name_of(Method method) {
  switch (method) {
    case Method::post:
      return "POST";
    case Method::put:
      return "PUT";
    case Method::patch:
      return "PATCH";
    case Method::remove:
      return "DELETE";
    case Method::get:
      break;
  }
  return "GET";
}

}  // namespace streammill::server
