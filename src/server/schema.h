#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace streammill::server {

using Json = nlohmann::ordered_json;

/// The form of a request or an answer: it checks values, and describes them as JSON Schema.
/// Immutable, and cheap to copy.
class Schema {
 public:
  using Fields = std::vector<std::pair<std::string, Schema>>;

  static Schema text();
  /// Text of 1 to 200 characters, none of which drives a terminal.
  static Schema label();
  /// As format_time() writes it.
  static Schema time();
  static Schema choice(std::vector<std::string> words);
  static Schema integer();
  static Schema number();
  static Schema boolean();
  static Schema anything();
  static Schema list(Schema item);
  /// An object with any keys.
  static Schema map(Schema value);
  /// An object with these fields and no others.
  static Schema object(Fields fields);

  /// As a field, it may be left out.
  [[nodiscard]] Schema optional() const;
  [[nodiscard]] Schema nullable() const;
  /// Bounds a number, the characters of a text or the items of a list.
  [[nodiscard]] Schema between(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] Schema about(std::string description) const;
  /// Gives it an entry under components/schemas, and so a name in generated code.
  [[nodiscard]] Schema named(std::string name) const;
  /// This object with more fields, and without its name.
  [[nodiscard]] Schema with(const Fields& more) const;

  [[nodiscard]] bool is_optional() const;

  /// Throws invalid_argument, naming the field below `where` but never a value.
  void check(const Json& value, const std::string& where) const;
  /// Reads and checks a value that came as text in an address.
  [[nodiscard]] Json read(const std::string& text, const std::string& where) const;
  /// Adds the named schemas within it to `components`.
  [[nodiscard]] Json describe(Json& components) const;

  struct Node;

 private:
  explicit Schema(Node node);

  std::shared_ptr<const Node> node_;
};

}  // namespace streammill::server
