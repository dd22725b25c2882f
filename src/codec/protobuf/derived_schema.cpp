#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <set>

#include "base/error.h"
#include "base/text.h"
#include "codec/protobuf/proto_file.h"
#include "codec/record/derived.h"

namespace streammill {
namespace {

using record::Plain;

/// The text of one message, as it grows.
struct Scope {
  std::string indent;
  std::set<std::string> taken;
  std::string nested;
};

[[noreturn]] void refuse(const std::string& field, std::string_view problem) {
  throw Error(ErrorCode::invalid_argument,
              fmt("no Protobuf schema can be derived for {}: {}", in_quotes(field), problem));
}

std::string decimal_options(const Plain& plain) {
  const auto* type = dynamic_cast<const arrow::DecimalType*>(plain.type.get());
  if (type == nullptr) return "";
  return fmt(R"( [(confluent.field_meta) = {{ params: [{{ key: "precision", value: "{}" }}, )"
             R"({{ key: "scale", value: "{}" }}] }}])",
             type->precision(), type->scale());
}

class ProtoText {
 public:
  std::string file(const arrow::Schema& columns, std::string_view given_name) {
    const std::string name = record::valid_full_name(given_name);
    const std::size_t dot = name.rfind('.');
    const std::string body = message(name.substr(dot + 1), columns.fields(), "");
    std::string text = "syntax = \"proto3\";\n";
    if (dot != std::string::npos) text += fmt("package {};\n", name.substr(0, dot));
    if (!imports_.empty()) text += '\n';
    for (const std::string_view path : imports_) text += fmt("import \"{}.proto\";\n", path);
    return text + '\n' + body;
  }

 private:
  std::string message(const std::string& name, const arrow::FieldVector& fields,
                      const std::string& indent) {
    Scope scope{.indent = indent + "  "};
    for (const auto& field : fields) {
      record::check_field_name(field->name(), "Protobuf");
      std::set<std::string> none;
      scope.taken.insert({field->name(), record::type_name_for(field->name(), none) + "Entry"});
    }
    std::string lines;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      lines += scope.indent + declaration(*fields[i], i + 1, scope);
    }
    return fmt("{0}message {1} {{\n{2}{3}{0}}}\n", indent, name, lines, scope.nested);
  }

  std::string declaration(const arrow::Field& field, std::size_t number, Scope& scope) {
    const std::string& name = field.name();
    const Plain plain = record::plain_type(field);
    if (plain.kind == Plain::Kind::map) {
      const Plain key = record::plain_type(*plain.parts[0]);
      if (key.kind != Plain::Kind::text && key.kind != Plain::Kind::integer &&
          key.kind != Plain::Kind::boolean) {
        refuse(name, "the keys of a map are strings, integers or booleans. Cast them.");
      }
      return fmt("map<{}, {}> {} = {};\n", type_of(key, name, scope),
                 type_of(record::plain_type(*plain.parts[1]), name, scope), name, number);
    }
    const bool is_list = plain.kind == Plain::Kind::list;
    const Plain item = is_list ? record::plain_type(*plain.parts[0]) : plain;
    const std::string options = decimal_options(item);
    if (!options.empty()) imports_.insert("confluent/meta");
    return fmt("{} {} {} = {}{};\n", is_list ? "repeated" : "optional", type_of(item, name, scope),
               name, number, options);
  }

  std::string imported(std::string_view path, std::string_view name) {
    imports_.insert(path);
    return fmt(".{}", name);
  }

  std::string nested(const std::string& owner, const arrow::FieldVector& fields, Scope& scope) {
    const std::string name = record::type_name_for(owner, scope.taken);
    scope.nested += '\n' + message(name, fields, scope.indent);
    return name;
  }

  std::string type_of(const Plain& plain, const std::string& owner, Scope& scope) {
    const arrow::Type::type id = plain.type->id();
    switch (plain.kind) {
      case Plain::Kind::boolean:
        return "bool";
      case Plain::Kind::integer:
        return fmt("{}int{}", arrow::is_unsigned_integer(id) ? "u" : "",
                   std::max(arrow::bit_width(id), 32));
      case Plain::Kind::real:
        return id == arrow::Type::DOUBLE ? "double" : "float";
      case Plain::Kind::decimal:
        return imported("confluent/type/decimal", "confluent.type.Decimal");
      case Plain::Kind::json:
        return imported("google/protobuf/struct", "google.protobuf.Value");
      case Plain::Kind::uuid:
      case Plain::Kind::bytes:
        return "bytes";
      case Plain::Kind::date:
        return imported("google/type/date", "google.type.Date");
      case Plain::Kind::time:
        return imported("google/type/timeofday", "google.type.TimeOfDay");
      case Plain::Kind::timestamp:
        return imported("google/protobuf/timestamp", "google.protobuf.Timestamp");
      case Plain::Kind::duration:
        return imported("google/protobuf/duration", "google.protobuf.Duration");
      case Plain::Kind::list:
        return nested(owner, {arrow::field("items", plain.type)}, scope);
      case Plain::Kind::structure:
        return nested(owner, plain.parts, scope);
      case Plain::Kind::map:
        refuse(owner, "a map cannot be directly within a list or a map. Put it in a struct.");
      default:
        return "string";
    }
  }

  std::set<std::string_view> imports_;
};

}  // namespace

std::string proto_text_for(const arrow::Schema& columns, std::string_view message_name) {
  return ProtoText().file(columns, message_name);
}

}  // namespace streammill
