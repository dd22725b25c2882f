#include "server/route.h"

#include "base/json.h"

namespace streammill::server {

Reply::Reply(const Json& value) : body(json_text_of(value)) {}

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
