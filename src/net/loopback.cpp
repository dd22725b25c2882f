#include "net/loopback.h"

#include <curl/curl.h>

#include <memory>

#include "base/text.h"
#include "net/ip_address.h"

namespace streammill {

bool is_loopback_url(const std::string& url) {
  // By curl's own parser, so that the host judged is the host reached.
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), &curl_url_cleanup);
  char* part = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_HOST, &part, 0) != CURLUE_OK) {
    return false;
  }
  std::string host = lower_case(part);
  curl_free(part);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const auto address = IpAddress::parse(host);
  return host == "localhost" || (address && address->is_loopback());
}

}  // namespace streammill
