#include "server/sign_in_link.h"

#include "server/secrecy.h"

namespace streammill::server {

std::string SignInLink::issue(const std::string& user, TimePoint now) {
  std::string code = new_secret();
  const std::scoped_lock lock(mutex_);
  user_ = user;
  digest_ = digest_of(code);
  expires_ = now + lifetime;
  return code;
}

std::optional<std::string> SignInLink::redeem(std::string_view code, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (now >= expires_ || digest_of(code) != digest_) return std::nullopt;
  expires_ = TimePoint::min();
  return user_;
}

bool SignInLink::is_open(TimePoint now) const {
  const std::scoped_lock lock(mutex_);
  return now < expires_;
}

}  // namespace streammill::server
