#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace streammill::nats {

/// A JSON object of the server's API. The server leaves out what is zero or empty, so that is
/// what a missing member reads as. A `path` is names joined by dots. Copies share their content.
class Document {
 public:
  Document();
  /// Throws unless it is a JSON object.
  explicit Document(std::string_view text);

  [[nodiscard]] bool has(std::string_view path) const;
  /// Never below 0, which is also what the server's "no limit" of -1 reads as.
  [[nodiscard]] std::int64_t number(std::string_view path) const;
  [[nodiscard]] bool flag(std::string_view path) const;
  [[nodiscard]] std::string text(std::string_view path) const;
  /// Rounded down.
  [[nodiscard]] TimePoint time(std::string_view path) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view path) const;
  /// These two make copies of their own.
  [[nodiscard]] Document object(std::string_view path) const;
  [[nodiscard]] std::vector<Document> objects(std::string_view path) const;

  Document& set(std::string_view name, std::string_view value);
  Document& set(std::string_view name, std::int64_t value);
  Document& set(std::string_view name, const Document& value);
  Document& set_flag(std::string_view name, bool value);

  [[nodiscard]] std::string dump() const;

 private:
  [[nodiscard]] const nlohmann::json& at(std::string_view path) const;
  static Document copy_of(const nlohmann::json& value);

  std::shared_ptr<nlohmann::json> content_;
};

}  // namespace streammill::nats
