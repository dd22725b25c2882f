#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "codec/avro/avro_codec.h"
#include "codec/record/derived.h"

namespace streammill {
namespace {

using record::Plain;

std::string logical(std::string_view type, std::string_view name) {
  return fmt(R"({{"type":"{}","logicalType":"{}"}})", type, name);
}

std::string decimal(int precision, int scale) {
  // Avro has no negative scale, nor one beyond the precision.
  return fmt(R"({{"type":"bytes","logicalType":"decimal","precision":{},"scale":{}}})",
             std::max(precision - std::min(scale, 0), scale), std::max(scale, 0));
}

std::string integer(const arrow::DataType& type) {
  if (type.id() == arrow::Type::UINT64) return decimal(20, 0);
  return type.id() == arrow::Type::INT64 || type.id() == arrow::Type::UINT32 ? R"("long")"
                                                                             : R"("int")";
}

std::string timestamp(const arrow::TimestampType& type) {
  constexpr std::array units{"millis", "millis", "micros", "nanos"};
  return logical("long", fmt("{}timestamp-{}", type.timezone().empty() ? "local-" : "",
                             units.at(static_cast<std::size_t>(type.unit()))));
}

class SchemaText {
 public:
  std::string root(const arrow::Schema& columns, std::string_view given_name) {
    const std::string name = record::valid_full_name(given_name);
    const std::size_t dot = name.rfind('.');
    const std::string own = name.substr(dot + 1);
    taken_.insert(own);
    const std::string space =
        dot == std::string::npos ? "" : fmt(R"(,"namespace":"{}")", name.substr(0, dot));
    return record_of(own, space, columns.fields());
  }

 private:
  std::string record_of(const std::string& name, const std::string& space,
                        const arrow::FieldVector& fields) {
    std::vector<std::string> parts;
    for (const auto& field : fields) {
      record::check_field_name(field->name(), "Avro");
      parts.push_back(fmt(R"({{"name":"{}","type":{},"default":null}})", field->name(),
                          nullable(*field, field->name())));
    }
    return fmt(R"({{"type":"record","name":"{}"{},"fields":[{}]}})", name, space, join(parts, ","));
  }

  /// `owner` is the nearest field with a name of its own.
  std::string nullable(const arrow::Field& field, const std::string& owner) {
    return fmt(R"(["null",{}])", type_of(record::plain_type(field), owner));
  }

  std::string map(const Plain& plain, const std::string& owner) {
    if (record::plain_type(*plain.parts[0]).kind == Plain::Kind::text) {
      return fmt(R"({{"type":"map","values":{}}})", nullable(*plain.parts[1], owner));
    }
    throw Error(ErrorCode::invalid_argument,
                fmt("the keys of {} are {}, but those of an Avro map are strings. Cast them.",
                    in_quotes(owner), plain.parts[0]->type()->ToString()));
  }

  std::string type_of(const Plain& plain, const std::string& owner) {
    const arrow::DataType& type = *plain.type;
    switch (plain.kind) {
      case Plain::Kind::boolean:
        return R"("boolean")";
      case Plain::Kind::integer:
        return integer(type);
      case Plain::Kind::real:
        return type.id() == arrow::Type::DOUBLE ? R"("double")" : R"("float")";
      case Plain::Kind::decimal: {
        const auto& digits = dynamic_cast<const arrow::DecimalType&>(type);
        return decimal(digits.precision(), digits.scale());
      }
      case Plain::Kind::uuid:
        return logical("string", "uuid");
      case Plain::Kind::bytes:
        return R"("bytes")";
      case Plain::Kind::date:
        return logical("int", "date");
      case Plain::Kind::time:
        return type.id() == arrow::Type::TIME32 ? logical("int", "time-millis")
                                                : logical("long", "time-micros");
      case Plain::Kind::timestamp:
        return timestamp(dynamic_cast<const arrow::TimestampType&>(type));
      case Plain::Kind::duration:
        return fmt(R"({{"type":"fixed","name":"{}","size":12,"logicalType":"duration"}})",
                   record::type_name_for(owner, taken_));
      case Plain::Kind::list:
        return fmt(R"({{"type":"array","items":{}}})", nullable(*plain.parts[0], owner));
      case Plain::Kind::map:
        return map(plain, owner);
      case Plain::Kind::structure:
        return record_of(record::type_name_for(owner, taken_), "", plain.parts);
      default:
        return R"("string")";
    }
  }

  std::set<std::string> taken_;
};

}  // namespace

std::string avro_schema_for(const arrow::Schema& columns, std::string_view record_name) {
  return SchemaText().root(columns, record_name);
}

}  // namespace streammill
