#include "server/secrecy.h"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "base/utf8.h"

namespace streammill::server {
namespace {

using Bits = std::array<unsigned char, 32>;

void start_sodium() {
  if (sodium_init() < 0) throw Error(ErrorCode::internal, "libsodium could not start.");
}

/// Each hash takes 64 MiB and a core, so a crowd at the door waits in line.
std::mutex& hashing() {
  static std::mutex mutex;
  return mutex;
}

std::string argon2id(std::string_view password) {
  start_sodium();
  std::array<char, crypto_pwhash_argon2id_STRBYTES> hash{};
  const std::scoped_lock lock(hashing());
  if (crypto_pwhash_argon2id_str(hash.data(), std::string(password).c_str(), password.size(),
                                 crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
                                 crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE) != 0) {
    throw Error(ErrorCode::internal, "hashing a password needs 64 MiB. Free some memory.");
  }
  return hash.data();
}

std::string hexadecimal(const Bits& bits) {
  std::array<char, 2 * sizeof(Bits) + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), bits.data(), bits.size());
}

}  // namespace

std::string hash_password(std::string_view password) {
  const auto characters = characters_in(password);
  // It will be typed into JSON, on one line.
  if (characters < 10 || characters > 256 || printable(password) != password) {
    throw Error(ErrorCode::invalid_argument,
                "a password must be one line of 10 to 256 characters. Choose another.");
  }
  return argon2id(password);
}

bool is_password(std::string_view password, const std::string& hash) {
  if (hash.empty()) {
    argon2id(password);
    return false;
  }
  start_sodium();
  const std::scoped_lock lock(hashing());
  return crypto_pwhash_argon2id_str_verify(hash.c_str(), std::string(password).c_str(),
                                           password.size()) == 0;
}

std::string new_secret() {
  start_sodium();
  Bits bits{};
  randombytes_buf(bits.data(), bits.size());
  return hexadecimal(bits);
}

std::string digest_of(std::string_view secret) {
  Bits bits{};
  crypto_hash_sha256(bits.data(), reinterpret_cast<const unsigned char*>(secret.data()),
                     secret.size());
  return hexadecimal(bits);
}

}  // namespace streammill::server
