#include "server/pages.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/text.h"
#include "server/gzip.h"
#include "server/secrecy.h"

namespace streammill::server {
namespace {

constexpr std::string_view assets = "/assets/";
constexpr std::string_view nonce_mark = "__CSP_NONCE__";

struct MediaType {
  std::string_view ending;
  std::string_view name;
};

constexpr std::array<MediaType, 8> media_types{{{".js", "text/javascript; charset=utf-8"},
                                                {".css", "text/css; charset=utf-8"},
                                                {".txt", "text/plain; charset=utf-8"},
                                                {".json", "application/json"},
                                                {".svg", "image/svg+xml"},
                                                {".png", "image/png"},
                                                {".ico", "image/vnd.microsoft.icon"},
                                                {".woff2", "font/woff2"}}};

std::string_view path_of(const HttpRequest& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

/// "/api" of "/api/session".
std::string_view first_segment(std::string_view path) { return path.substr(0, path.find('/', 1)); }

/// No slash, escape or leading dot, so it cannot lead out of its folder.
bool is_plain_name(std::string_view name) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  return !name.starts_with('.') && name.find_first_not_of(letters) == std::string_view::npos;
}

std::optional<std::string> contents_of(const std::filesystem::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  std::ostringstream bytes;
  if (!stream || !(bytes << stream.rdbuf())) return std::nullopt;
  return std::move(bytes).str();
}

std::optional<HttpResponse> file_in(const std::filesystem::path& folder, std::string_view name,
                                    const HttpRequest& request) {
  const auto* type = std::ranges::find_if(
      media_types, [&](const MediaType& each) { return name.ends_with(each.ending); });
  if (!is_plain_name(name) || type == media_types.end()) return std::nullopt;

  HttpResponse response{.headers = {{"Vary", "Accept-Encoding"}},
                        .media_type = std::string(type->name)};
  std::optional<std::string> body;
  if (accepts_gzip(request)) body = contents_of(folder / fmt("{}.gz", name));
  if (body) {
    response.headers.emplace_back("Content-Encoding", "gzip");
  } else {
    body = contents_of(folder / name);
  }
  if (!body) return std::nullopt;
  response.body = std::move(*body);
  return response;
}

}  // namespace

Pages::Pages(std::filesystem::path folder, const std::vector<Route>& routes)
    : folder_(std::move(folder)) {
  for (const Route& route : routes) reserved_.emplace(first_segment(route.path));
}

bool Pages::takes(const HttpRequest& request) const {
  if (request.method != "GET" && request.method != "HEAD") return false;
  const std::string_view path = path_of(request);
  // The set-up link gives a browser a form, and curl instructions.
  if (path == "/setup") return request.header("accept").find("text/html") != std::string_view::npos;
  return path.starts_with('/') && !reserved_.contains(first_segment(path));
}

HttpResponse Pages::answer(const HttpRequest& request) const {
  const std::string_view path = path_of(request);
  if (!path.starts_with(assets)) {
    std::optional<HttpResponse> file = file_in(folder_, path.substr(1), request);
    return file ? std::move(*file) : index();
  }
  std::optional<HttpResponse> asset =
      file_in(folder_ / "assets", path.substr(assets.size()), request);
  if (!asset) {
    throw Refusal(Status::not_found, "no_asset",
                  fmt("this version of the web app has no {}. Reload the page.", in_quotes(path)));
  }
  // Its name holds a digest of its contents.
  asset->headers.emplace_back("Cache-Control", "public, max-age=31536000, immutable");
  return std::move(*asset);
}

HttpResponse Pages::index() const {
  std::optional<std::string> html = contents_of(folder_ / "index.html");
  if (!html) {
    throw Refusal(Status::not_found, "no_pages",
                  "this streammill lacks its web app. Install it again, or run `make build` in its "
                  "checkout. /api/openapi.json lists the routes that work without it.");
  }
  const std::string nonce = new_secret();
  for (std::size_t at = 0; (at = html->find(nonce_mark, at)) != std::string::npos;) {
    html->replace(at, nonce_mark.size(), nonce);
  }
  // The SQL editor adds a style element, and is all that needs the nonce.
  const std::string policy =
      fmt("default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{}'; "
          "img-src 'self' data:; connect-src 'self'; font-src 'self'; frame-ancestors 'none'; "
          "base-uri 'none'; form-action 'self'",
          nonce);
  return {.headers = {{"Content-Security-Policy", policy}},
          .media_type = "text/html; charset=utf-8",
          .body = std::move(*html)};
}

}  // namespace streammill::server
