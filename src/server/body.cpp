#include "server/body.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

namespace streammill::server {
namespace {

constexpr std::size_t most_public_bytes = 8 * kibibyte;
constexpr int deepest = 32;
constexpr int most_fields = 10'000;

/// Copying a Json recurses, and each new key is compared with all of its object's others.
void check_bulk(std::string_view text) {
  int depth = 0;
  int fields = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      if (letter == '\\') ++at;
      continue;
    }
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (letter == ':') ++fields;
    if (depth > deepest || fields > most_fields) {
      throw Refusal(Status::too_large, "too_large",
                    fmt("a body may have {} fields, nested {} deep. Send less.",
                        with_commas(most_fields), deepest));
    }
  }
}

}  // namespace

Json read_body(const HttpRequest& request, const Route& route) {
  if (!route.request) {
    if (request.body.empty() || trim(request.body) == "{}") return nullptr;
    throw Error(ErrorCode::invalid_argument, "this route takes no body. Send none.");
  }
  // No page can send this type to another site without that site's leave.
  const std::string_view type = request.header("content-type");
  if (lower_case(trim(type.substr(0, type.find(';')))) != "application/json") {
    throw Refusal(Status::unsupported_media_type, "not_json",
                  "this route takes JSON. Send it with 'Content-Type: application/json'.");
  }
  if (route.need == Need::nothing && request.body.size() > most_public_bytes) {
    throw Refusal(Status::too_large, "too_large",
                  fmt("this route takes {} bytes. Send less.", with_commas(most_public_bytes)));
  }
  check_bulk(request.body);
  Json body;
  try {
    body = Json::parse(request.body);
  } catch (const Json::parse_error& error) {
    throw Error(ErrorCode::invalid_argument,
                fmt("the body is not JSON. Look near its byte {}.", error.byte));
  } catch (const Json::out_of_range&) {
    throw Error(ErrorCode::invalid_argument, "the body has a number too large to read.");
  }
  route.request->check(body, "body");
  return body;
}

}  // namespace streammill::server
