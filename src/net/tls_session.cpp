#include "net/tls_session.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <filesystem>
#include <new>
#include <vector>

#include "base/text.h"

namespace streammill {
namespace {

template <class T>
std::shared_ptr<T> owned(T* made, auto release) {
  if (made == nullptr) throw std::bad_alloc();
  return {made, release};
}

std::string last_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason != nullptr ? reason : "no reason given";
}

void require(bool worked, std::string_view what) {
  if (worked) return;
  throw Error(ErrorCode::invalid_config,
              fmt("cannot use {} ({}). Check the profile's ssl fields.", what, last_reason()));
}

std::shared_ptr<BIO> reader_of(const std::string& pem) {
  return owned(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
}

std::vector<std::shared_ptr<X509>> certificates_in(const std::string& pem) {
  std::vector<std::shared_ptr<X509>> found;
  const std::shared_ptr<BIO> reader = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr)) {
    found.push_back(owned(next, X509_free));
  }
  return found;
}

void trust(SSL_CTX* context, const std::string& authorities) {
  for (const auto& certificate : certificates_in(authorities)) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get());
  }
  const std::string system = authorities.empty() ? system_authorities() : "";
  if (system.empty()) return;
  require(std::filesystem::is_directory(system)
              ? SSL_CTX_load_verify_dir(context, system.c_str()) == 1
              : SSL_CTX_load_verify_file(context, system.c_str()) == 1,
          "this machine's certificate authorities");
}

/// OpenSSL's own way to write raises SIGPIPE when the server has gone.
int send_quietly(BIO* bio, const char* bytes, int size) {
  const int descriptor = SSL_get_rfd(static_cast<const SSL*>(BIO_get_data(bio)));
  const ssize_t sent = send(descriptor, bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL);
  BIO_clear_retry_flags(bio);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) BIO_set_retry_write(bio);
  return static_cast<int>(sent);
}

BIO* quiet_writer(SSL* session) {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quiet socket");
    BIO_meth_set_write(made, send_quietly);
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* writer = BIO_new(method);
  if (writer == nullptr) throw std::bad_alloc();
  BIO_set_data(writer, session);
  BIO_set_init(writer, 1);
  return writer;
}

}  // namespace

void present(SSL_CTX* context, const PemBundle& own) {
  const auto chain = certificates_in(own.certificates);
  if (chain.empty()) return;
  require(SSL_CTX_use_certificate(context, chain.front().get()) == 1, "the client certificate");
  for (const auto& issuer : std::span(chain).subspan(1)) {
    require(SSL_CTX_add1_chain_cert(context, issuer.get()) == 1, "the client certificate");
  }
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(own.private_key).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  require(key && SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
              SSL_CTX_check_private_key(context) == 1,
          "that key with the client certificate");
}

std::shared_ptr<SSL> tls_session(int descriptor, const std::string& host,
                                 const TlsOptions& options) {
  const auto context = owned(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(),
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_verify(context.get(), options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  trust(context.get(), options.authorities);
  present(context.get(), options.client);

  auto session = owned(SSL_new(context.get()), SSL_free);
  X509_VERIFY_PARAM* checks = SSL_get0_param(session.get());
  // As for curl, an authority that was named is trusted even if it is no root.
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1) {
    require(SSL_set1_host(session.get(), host.c_str()) == 1 &&
                SSL_set_tlsext_host_name(session.get(), host.c_str()) == 1,
            "that host name with TLS");
  }
  if (SSL_set_rfd(session.get(), descriptor) != 1) throw std::bad_alloc();
  SSL_set0_wbio(session.get(), quiet_writer(session.get()));
  return session;
}

SocketFailure tls_failure(const SSL& session) {
  using enum SocketFailure::Kind;
  switch (ERR_GET_REASON(ERR_peek_last_error())) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
      break;
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return {own_certificate, last_reason()};
    default:
      return {other_tls, last_reason()};
  }
  const long verdict = SSL_get_verify_result(&session);
  const std::string cause = X509_verify_cert_error_string(verdict);
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return {wrong_host, cause};
  }
  const bool out_of_date =
      verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID;
  return {out_of_date ? expired : untrusted, cause};
}

}  // namespace streammill
