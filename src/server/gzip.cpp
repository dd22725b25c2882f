#include "server/gzip.h"

#include <zlib.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"

namespace streammill::server {
namespace {

constexpr std::size_t least_compressed = 4 * kibibyte;
/// zlib counts in 32 bits.
constexpr std::size_t most_compressed = 1024 * mebibyte;

}  // namespace

bool accepts_gzip(const HttpRequest& request) {
  return std::ranges::any_of(split(lower_case(request.header("accept-encoding")), ','),
                             [](const std::string& offer) {
                               const std::size_t mark = offer.find(';');
                               // A quality of zero, as in "gzip;q=0.0", refuses it.
                               return trim(std::string_view(offer).substr(0, mark)) == "gzip" &&
                                      (mark == std::string::npos ||
                                       offer.find_first_of("123456789", mark) != std::string::npos);
                             });
}

void compress_if_large(HttpResponse& response) {
  std::string& body = response.body;
  if (body.size() < least_compressed || body.size() > most_compressed) return;
  // Anything that does not fit in this is better sent as it is.
  std::string packed(body.size(), '\0');
  z_stream stream{};
  constexpr int gzip_framing = 16;
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_framing, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return;
  }
  stream.next_in = reinterpret_cast<Bytef*>(body.data());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = stream.avail_out = static_cast<uInt>(body.size());
  const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (!is_whole) return;
  body = std::move(packed);
  response.headers.emplace_back("Content-Encoding", "gzip");
}

}  // namespace streammill::server
