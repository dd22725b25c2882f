#include "config/secret_key.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"

namespace streammill {
namespace {

using Binary = std::vector<unsigned char>;

constexpr std::size_t nonce_bytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string to_hex(std::span<const unsigned char> bytes) {
  std::string hex(2 * bytes.size(), '\0');
  sodium_bin2hex(hex.data(), hex.size() + 1, bytes.data(), bytes.size());
  return hex;
}

/// Empty if it is not hexadecimal.
Binary from_hex(std::string_view hex) {
  Binary bytes(hex.size() / 2);
  if (bytes.empty() || sodium_hex2bin(bytes.data(), bytes.size(), hex.data(), hex.size(), nullptr,
                                      nullptr, nullptr) != 0) {
    return {};
  }
  return bytes;
}

bool write_and_sync(const std::filesystem::path& path, int flags, std::string_view bytes) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) return false;
  const bool done =
      (bytes.empty() || write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes)) &&
      fsync(descriptor) == 0;
  return close(descriptor) == 0 && done;
}

}  // namespace

SecretKey::SecretKey() {
  static_assert(sizeof bytes_ == crypto_aead_xchacha20poly1305_ietf_KEYBYTES);
  if (sodium_init() < 0) throw Error(ErrorCode::internal, "libsodium could not start.");
}

std::optional<SecretKey> SecretKey::load(const std::filesystem::path& file) {
  if (std::error_code denied; !exists(file, denied) && !denied) return std::nullopt;
  SecretKey key;
  const Binary bytes = from_hex(trim(read_small_file(file, kibibyte, "the secrets' key")));
  if (bytes.size() != key.bytes_.size()) return std::nullopt;
  std::ranges::copy(bytes, key.bytes_.begin());
  return key;
}

SecretKey SecretKey::create(const std::filesystem::path& file) {
  SecretKey key;
  crypto_aead_xchacha20poly1305_ietf_keygen(key.bytes_.data());
  unlink(file.c_str());
  if (!write_and_sync(file, O_CREAT | O_EXCL | O_WRONLY, to_hex(key.bytes_) + "\n") ||
      !write_and_sync(file.parent_path(), O_RDONLY | O_DIRECTORY, "")) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(ErrorCode::io,
                fmt("cannot write the secrets' key {} ({}). Check the folder's permissions and "
                    "the free disk space.",
                    in_quotes(file.native()), cause));
  }
  return key;
}

std::string SecretKey::seal(std::string_view name, std::string_view value) const {
  Binary sealed(nonce_bytes + value.size() + tag_bytes);
  randombytes_buf(sealed.data(), nonce_bytes);
  crypto_aead_xchacha20poly1305_ietf_encrypt(&sealed[nonce_bytes], nullptr, bytes_of(value),
                                             value.size(), bytes_of(name), name.size(), nullptr,
                                             sealed.data(), bytes_.data());
  return to_hex(sealed);
}

std::optional<std::string> SecretKey::open(std::string_view name, std::string_view sealed) const {
  const Binary bytes = from_hex(sealed);
  if (bytes.size() < nonce_bytes + tag_bytes) return std::nullopt;
  std::string value(bytes.size() - nonce_bytes - tag_bytes, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(reinterpret_cast<unsigned char*>(value.data()),
                                                 nullptr, nullptr, &bytes[nonce_bytes],
                                                 bytes.size() - nonce_bytes, bytes_of(name),
                                                 name.size(), bytes.data(), bytes_.data()) != 0) {
    return std::nullopt;
  }
  return value;
}

}  // namespace streammill
