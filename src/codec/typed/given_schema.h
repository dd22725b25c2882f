#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "codec/registry/framing.h"
#include "codec/typed/compiled_schema.h"

namespace streammill {

/// What a user says about the values, or the keys, of one read or write.
struct GivenSchema {
  enum class Form : std::uint8_t {
    none,
    /// Whichever it looks like. Only for text from someone who may read this machine's files.
    text_or_file,
    /// Text, or the bytes of a Protobuf descriptor set.
    content,
    file,
    columns,
  };

  Form form = Form::none;
  std::string text;
  std::shared_ptr<arrow::Schema> columns;
  /// Which of a Protobuf file's.
  std::string message;

  /// For all forms but `none` and `columns`. The schema's own look settles an automatic `format`.
  /// Throws invalid_schema.
  [[nodiscard]] SchemaSource load(Format format, Role role) const;
};

/// A schema compiled, with its message chosen.
struct ChosenSchema {
  /// Throws invalid_schema, beginning with the source's label.
  ChosenSchema(const SchemaSource& source, const std::string& message);
  ChosenSchema(std::shared_ptr<const CompiledSchema> schema, const std::string& message);

  std::shared_ptr<const CompiledSchema> compiled;
  std::shared_ptr<const PayloadSchema> payload;
};

/// An argument's name for that part of a message: `schema` or `key_schema`.
std::string argument_for(Role role, std::string_view name);

}  // namespace streammill
