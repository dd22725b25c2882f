#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lake/properties.h"
#include "net/http.h"

namespace streammill::lake {

/// What it takes to use a REST catalog or S3 at this moment.
struct RemoteAccess {
  /// Under Iceberg's names, such as `token` and `s3.endpoint`, with secrets resolved.
  Properties settings;
  TlsOptions catalog_tls;
  TlsOptions s3_tls;
  /// What no error may quote.
  std::vector<std::string> secrets;

  /// "" if it is not set.
  [[nodiscard]] std::string get(std::string_view name) const;
  /// A server's words, fit for an error and ending in a full stop.
  [[nodiscard]] std::string quote(std::string_view words) const;
};

/// Asked on first use, and again after a refused sign-in.
using AccessSource = std::function<RemoteAccess()>;

/// Whether a status says that the server is failing or busy.
[[nodiscard]] bool may_pass(int status);

/// Sends a request, and again for a few seconds while the server is away, failing or busy. Any
/// status may come back. Without a reply it throws `storage`, which names `server`, or `tls`.
///
/// A request that is not repeatable is sent again only if it was surely not acted on. If it may
/// have been, and no reply came, this throws commit_unknown.
HttpReply send_patiently(HttpClient& http, const HttpRequest& request, std::string_view server,
                         Call& call);

std::string without_end_slashes(std::string_view text);

}  // namespace streammill::lake
