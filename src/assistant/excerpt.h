#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace streammill::assistant {

using Json = nlohmann::ordered_json;

/// One answer, small enough for a model's context. Whatever it leaves out, `notices` says.
class Excerpt {
 public:
  enum class Nesting : std::uint8_t { shown, hidden };

  void set(const std::string& name, Json value) { facts_[name] = std::move(value); }
  /// Nothing for an empty sentence.
  void notice(std::string_view sentence);
  /// A notice that there is more than the answer has. It sets `truncated`.
  void cut(std::string_view sentence);

  /// As many of `items` as fit, from the first. `remedy` says how to get the others.
  void list(const std::string& name, const Json& items, std::string_view remedy);
  void columns(const arrow::Schema& schema, Nesting nesting = Nesting::shown);
  /// Its columns too. A row is a list, as SQL allows two columns of one name.
  void rows(const arrow::Table& table);

  /// A JSON object, whose numbers have all their digits.
  [[nodiscard]] std::string text() const;

 private:
  Json facts_ = Json::object();
  std::vector<std::string> notices_;
  bool truncated_ = false;
  std::string rows_;
};

}  // namespace streammill::assistant
