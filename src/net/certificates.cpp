#include "net/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/pkcs7.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <memory>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/shell_word.h"
#include "base/small_file.h"
#include "base/text.h"
#include "base/text_file.h"

namespace streammill {
namespace {

constexpr std::size_t max_store_bytes = 2 * mebibyte;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> reader_of(std::string_view bytes) {
  return {BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())), &BIO_vfree};
}

std::string written_by(const auto& write) {
  const Owned<BIO> out(BIO_new(BIO_s_mem()), &BIO_vfree);
  write(out.get());
  std::string text(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

std::string to_pem(const X509* certificate) {
  return written_by([&](BIO* out) { PEM_write_bio_X509(out, certificate); });
}

std::string to_pem(const STACK_OF(X509) * certificates) {
  std::string text;
  for (int i = 0; i < sk_X509_num(certificates); ++i)
    text += to_pem(sk_X509_value(certificates, i));
  return text;
}

std::string to_pem(const EVP_PKEY* key) {
  return written_by(
      [&](BIO* out) { PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr); });
}

[[noreturn]] void refuse(std::string_view name, std::string_view problem) {
  ERR_clear_error();
  throw Error(ErrorCode::invalid_config, fmt("{} {}", name, problem));
}

/// Also without `\n` and `\r` as two characters each, as a value copied out of JSON has them.
std::string without_blanks(std::string_view text) {
  std::string kept;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("\\n") || text.starts_with("\\r")) {
      text.remove_prefix(1);
    } else if (text.front() > ' ') {
      kept += text.front();
    }
  }
  return kept;
}

/// Java's properties join a block's lines with spaces, which OpenSSL does not read.
std::string with_line_breaks(std::string_view body) {
  if (body.find(':') != std::string_view::npos) return std::string(body);  // it has headers
  std::string lines = "\n";
  for (const char letter : without_blanks(body)) {
    lines += letter;
    if (lines.size() % 65 == 0) lines += '\n';
  }
  return lines.ends_with('\n') ? lines : lines + '\n';
}

/// A .p7b file, which is how Windows exports a chain.
std::string certificates_in(const PKCS7& chain) {
  if (OBJ_obj2nid(chain.type) != NID_pkcs7_signed || chain.d.sign == nullptr) return "";
  return to_pem(chain.d.sign->cert);
}

void add_block(PemBundle& bundle, std::string_view label, std::string_view body,
               std::string password, std::string_view name) {
  const std::string block =
      fmt("-----BEGIN {0}-----{1}-----END {0}-----\n", label, with_line_breaks(body));
  const Owned<BIO> in = reader_of(block);
  if (label.ends_with("CERTIFICATE")) {
    const Owned<X509> certificate(
        PEM_read_bio_X509_AUX(in.get(), nullptr, nullptr, password.data()), &X509_free);
    if (!certificate) refuse(name, "holds a damaged certificate. Copy or download it again.");
    bundle.certificates += to_pem(certificate.get());
  } else if (label == "PKCS7") {
    const Owned<PKCS7> chain(PEM_read_bio_PKCS7(in.get(), nullptr, nullptr, password.data()),
                             &PKCS7_free);
    if (!chain) refuse(name, "holds a damaged certificate. Copy or download it again.");
    bundle.certificates += certificates_in(*chain);
  } else if (label == "OPENSSH PRIVATE KEY") {
    refuse(name, "holds a key for SSH. Give the one that came with the certificate.");
  } else if (label.ends_with("PRIVATE KEY")) {
    // Given a password, even an empty one, OpenSSL does not prompt for it.
    const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(in.get(), nullptr, nullptr, password.data()),
                              &EVP_PKEY_free);
    if (!key) {
      refuse(name, block.find("ENCRYPTED") == std::string::npos
                       ? "holds a damaged key. Copy or download it again."
                       : "holds an encrypted key that cannot be opened. Check ssl_key_password.");
    }
    bundle.private_key = to_pem(key.get());
  }
}

PemBundle from_pem(std::string_view text, const std::string& password, std::string_view name) {
  constexpr std::string_view begin = "-----BEGIN ";
  constexpr std::string_view dashes = "-----";
  PemBundle bundle;
  for (std::size_t at = text.find(begin); at != std::string_view::npos; at = text.find(begin)) {
    text.remove_prefix(at + begin.size());
    const std::string_view label = text.substr(0, text.find(dashes));
    const std::size_t body = label.size() + dashes.size();
    const std::size_t end = text.find("-----END ", body);
    if (end == std::string_view::npos) refuse(name, "is cut short. Copy or download it again.");
    add_block(bundle, label, text.substr(body, end - body), password, name);
    text.remove_prefix(end);
  }
  return bundle;
}

PemBundle from_pkcs12(PKCS12* store, const std::string& password, std::string_view name) {
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(store, password.c_str(), &key, &own, &others) != 1) {
    refuse(name, PKCS12_verify_mac(store, password.c_str(), -1) == 1
                     ? "uses an outdated cipher. Convert it with `openssl pkcs12 -legacy -noenc "
                       "-in STORE -out store.pem`, and name that file instead."
                     : "is a PKCS12 store that cannot be opened. Check ssl_keystore_password or "
                       "ssl_truststore_password.");
  }
  const Owned<EVP_PKEY> key_owner(key, &EVP_PKEY_free);
  const Owned<X509> own_owner(own, &X509_free);
  const Owned<STACK_OF(X509)> others_owner(others, &OSSL_STACK_OF_X509_free);
  PemBundle bundle{.certificates = own == nullptr ? "" : to_pem(own),
                   .private_key = key == nullptr ? "" : to_pem(key)};
  bundle.certificates += to_pem(others);
  return bundle;
}

PemBundle from_der(std::string_view bytes, const std::string& password, std::string_view name) {
  if (const Owned<PKCS12> store(d2i_PKCS12_bio(reader_of(bytes).get(), nullptr), &PKCS12_free);
      store) {
    return from_pkcs12(store.get(), password, name);
  }
  if (const Owned<PKCS7> chain(d2i_PKCS7_bio(reader_of(bytes).get(), nullptr), &PKCS7_free);
      chain) {
    return {.certificates = certificates_in(*chain)};
  }
  if (const Owned<EVP_PKEY> key(d2i_PrivateKey_bio(reader_of(bytes).get(), nullptr),
                                &EVP_PKEY_free);
      key) {
    return {.private_key = to_pem(key.get())};
  }
  const Owned<X509> certificate(d2i_X509_bio(reader_of(bytes).get(), nullptr), &X509_free);
  return {.certificates = certificate ? to_pem(certificate.get()) : ""};
}

/// Whether it begins as an ASN.1 sequence.
bool is_der(std::string_view bytes) { return bytes.starts_with('\x30'); }

/// Whether it has a run of dashes, perhaps in UTF-16.
bool is_pem(std::string_view bytes) {
  return bytes.find("--") != std::string_view::npos ||
         bytes.find(std::string_view("-\0-", 3)) != std::string_view::npos;
}

}  // namespace

PemBundle parse_certificates(std::string_view bytes, const std::string& password,
                             std::string_view name) {
  // Kubernetes shows a secret's files in base64, and PEM without its first and last line is too.
  std::string decoded;
  if (!is_der(bytes) && !is_pem(bytes) && from_base64(without_blanks(bytes), decoded))
    bytes = decoded;
  PemBundle bundle;
  if (is_der(bytes)) {
    bundle = from_der(bytes, password, name);
  } else if (is_pem(bytes)) {
    bundle = from_pem(SavedText(bytes, name).utf8(), password, name);
  }
  if (bundle.certificates.empty() && bundle.private_key.empty()) {
    refuse(name, "holds no certificate or key. Give PEM text or a PKCS12 store.");
  }
  // Leftovers from trying formats would be blamed on this thread's next use of TLS.
  ERR_clear_error();
  return bundle;
}

PemBundle read_certificates(const std::filesystem::path& file, const std::string& password,
                            std::string_view field) {
  refuse_java_key_store(file, field);
  return parse_certificates(read_small_file(file, max_store_bytes, field), password,
                            fmt("{} {}", field, in_quotes(file.native())));
}

void refuse_java_key_store(const std::filesystem::path& file, std::string_view field) {
  if (std::error_code unreadable; !is_regular_file(file, unreadable)) return;
  std::string magic(4, '\0');
  std::ifstream(file, std::ios::binary).read(magic.data(), std::ssize(magic));
  if (magic != "\xFE\xED\xFE\xED" && magic != "\xCE\xCE\xCE\xCE") return;
  std::filesystem::path converted = file;
  converted.replace_extension(file.extension() == ".p12" ? ".pkcs12" : ".p12");
  refuse(field, fmt("is a JKS store, which only Java reads. Convert it, and name the new file "
                    "instead: keytool -importkeystore -srckeystore {} -destkeystore {} "
                    "-deststoretype PKCS12",
                    shell_word(file.native()), shell_word(converted.native())));
}

std::string system_authorities() {
  const auto places = std::to_array<const char*>({
      std::getenv("SSL_CERT_FILE"),
      std::getenv("SSL_CERT_DIR"),
      "/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Arch
      "/etc/pki/tls/certs/ca-bundle.crt",    // Red Hat, Amazon Linux
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
      "/etc/ssl/ca-bundle.pem",  // SUSE
      "/etc/ssl/cert.pem",
      X509_get_default_cert_file(),
  });
  for (const char* place : places) {
    if (std::error_code unreadable;
        place != nullptr && std::filesystem::exists(place, unreadable)) {
      return place;
    }
  }
  return "";
}

}  // namespace streammill
