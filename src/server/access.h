#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace streammill::server {

/// Who may call a route. An administrator has every permission, profile and namespace. Otherwise
/// none of these implies another.
enum class Need : std::uint8_t { admin, manage_streams, use_streams, sign_in, nothing };

std::string_view name_of(Need need);

/// Who is asking, and what their groups grant as the request arrives. Every decision about access
/// is made by a method of this class.
class Caller {
 public:
  using Names = std::set<std::string, std::less<>>;

  struct Grants {
    bool admin = false;
    bool manage_streams = false;
    bool use_streams = false;
    Names profiles;
    Names namespaces;
    Names remote_profiles;
  };

  /// Somebody who has not signed in.
  Caller() = default;
  Caller(std::int64_t id, std::string name, Grants grants);

  /// Never used again for another account.
  [[nodiscard]] std::int64_t id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] bool has(Need need) const;
  [[nodiscard]] bool sees_profile(std::string_view profile) const;
  [[nodiscard]] bool sees_namespace(std::string_view name) const;
  /// Whether they may be given its credentials. Not even an administrator may without a grant.
  [[nodiscard]] bool may_take_profile(std::string_view profile) const;
  /// Whether they may change what the account `owner` made.
  [[nodiscard]] bool may_change(std::int64_t owner) const;

  /// Each throws a Refusal unless its counterpart above holds.
  void require(Need need) const;
  void require_profile(std::string_view profile) const;
  void require_namespace(std::string_view name) const;
  void require_taking_profile(std::string_view profile) const;
  /// `what` is as in "this dashboard".
  void require_owner(std::int64_t owner, std::string_view what) const;

 private:
  std::int64_t id_ = 0;
  std::string name_;
  Grants grants_;
};

}  // namespace streammill::server
