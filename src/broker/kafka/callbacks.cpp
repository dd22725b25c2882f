#include "broker/kafka/callbacks.h"

#include <openssl/x509.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/text.h"

namespace streammill::kafka {

void Callbacks::install(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_error_cb(conf, on_error);
  rd_kafka_conf_set_log_cb(conf, on_log);
  rd_kafka_conf_set_connect_cb(conf, on_connect);
  rd_kafka_conf_set_ssl_cert_verify_cb(
      conf, [](auto*, auto*, auto, auto* x509_error, auto, auto*, auto, auto*, auto, void* opaque) {
        return static_cast<Callbacks*>(opaque)->accept_certificate(*x509_error) ? 1 : 0;
      });
  if (access_.fetch_token) {
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, on_token_wanted);
    rd_kafka_conf_enable_sasl_queue(conf, 1);
  }
}

const Trouble& Callbacks::trouble() {
  // Later on, brokers hang up on idle connections as a matter of course.
  if (!ever_answered_ || trouble_.all_brokers_down) {
    const std::scoped_lock lock(hang_up_mutex_);
    if (!hang_up_.empty()) note(RD_KAFKA_RESP_ERR__TRANSPORT, std::exchange(hang_up_, ""));
  }
  return trouble_;
}

void Callbacks::forget_trouble() {
  const auto now = std::chrono::steady_clock::now();
  std::shared_ptr<const Trouble> unrepeated = std::move(trouble_.unrepeated);
  if (trouble_.diagnosis.step == ConnectionStep::advertised_addresses) {
    unrepeated = std::make_shared<Trouble>(trouble_);
    repeats_at_ = now + std::chrono::seconds(30);
  }
  trouble_ = {.unrepeated = now < repeats_at_ ? unrepeated : nullptr};
  ever_answered_ = true;
  const std::scoped_lock lock(hang_up_mutex_);
  hang_up_.clear();
}

void Callbacks::on_error(rd_kafka_t* /*client*/, int code, const char* reason, void* opaque) {
  auto& self = *static_cast<Callbacks*>(opaque);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    self.trouble_.all_brokers_down = true;
  } else {
    self.note(static_cast<rd_kafka_resp_err_t>(code), reason);
  }
}

// A broker that expects TLS or a sign-in only hangs up, which librdkafka logs but does not report.
void Callbacks::on_log(const rd_kafka_t* client, int /*level*/, const char* facility,
                       const char* text) {
  std::string_view line = text;
  if (std::string_view(facility) != "FAIL" || line.find("Disconnected") == std::string::npos)
    return;
  if (line.starts_with("[thrd:")) line.remove_prefix(line.find("]: ") + 3);
  auto& self = *static_cast<Callbacks*>(rd_kafka_opaque(client));
  const std::scoped_lock lock(self.hang_up_mutex_);
  self.hang_up_ = line;
}

void Callbacks::on_token_wanted(rd_kafka_t* client, const char* /*config*/, void* opaque) {
  try {
    const BearerToken token = static_cast<Callbacks*>(opaque)->access_.fetch_token();
    std::array<char, 512> refusal{};
    if (rd_kafka_oauthbearer_set_token(
            client, token.value.c_str(), token.expires.time_since_epoch().count(), "streammill",
            nullptr, 0, refusal.data(), refusal.size()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      rd_kafka_oauthbearer_set_token_failure(client, refusal.data());
    }
  } catch (const std::exception& error) {
    rd_kafka_oauthbearer_set_token_failure(client, error.what());
  }
}

int Callbacks::on_connect(int socket, const sockaddr* address, int size, const char* /*id*/,
                          void* opaque) {
  if (static_cast<Callbacks*>(opaque)->stopped_) return ECANCELED;
  const bool begun =
      ::connect(socket, address, static_cast<socklen_t>(size)) == 0 || errno == EINPROGRESS;
  return begun ? 0 : errno;
}

// OpenSSL's verdict stands. This only keeps its reason, which librdkafka leaves out.
bool Callbacks::accept_certificate(int x509_error) {
  if (x509_error == X509_V_OK) return true;
  certificate_error_ = x509_error;
  return false;
}

void Callbacks::note(rd_kafka_resp_err_t code, std::string reason) {
  if (reason.find("certificate verify failed") != std::string::npos && certificate_error_ != 0) {
    reason = fmt("{}: certificate verify failed: {}", reason.substr(0, reason.find(": ")),
                 X509_verify_cert_error_string(certificate_error_));
  }
  const Diagnosis diagnosis = diagnose(code, reason, access_.settings, !ever_answered_);
  // Of several servers, or several addresses of one, the one that got furthest says most.
  const bool says_less = trouble_.code != RD_KAFKA_RESP_ERR_NO_ERROR && !diagnosis.is_final &&
                         (trouble_.diagnosis.is_final || diagnosis.step < trouble_.diagnosis.step);
  if (says_less) return;
  trouble_.code = code;
  trouble_.detail = redacted(reason, access_.secrets);
  trouble_.diagnosis = diagnosis;
}

}  // namespace streammill::kafka
