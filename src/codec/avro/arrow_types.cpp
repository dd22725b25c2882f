#include "codec/avro/arrow_types.h"

#include <arrow/type.h>

#include <map>

#include "codec/record/digits.h"
#include "schema/names.h"

namespace streammill::avro {
namespace {

std::string short_name(const Type& type) {
  return type.name.empty() ? std::string(name_of(type.kind))
                           : type.name.substr(type.name.rfind('.') + 1);
}

DataType logical_type(const Type& type) {
  const auto unit = [&type] { return static_cast<arrow::TimeUnit::type>(type.scale / 3); };
  switch (type.logical) {
    case Logical::decimal:
      // Neither Polars nor DuckDB takes Arrow's wider decimal.
      if (type.precision > arrow::Decimal128Type::kMaxPrecision) return arrow::utf8();
      return arrow::decimal128(type.precision, type.scale);
    case Logical::date:
      return arrow::date32();
    case Logical::time:
      return type.kind == Kind::int32 ? arrow::time32(unit()) : arrow::time64(unit());
    case Logical::timestamp:
      return arrow::timestamp(unit(), "UTC");
    case Logical::local_timestamp:
      return arrow::timestamp(unit());
    case Logical::duration:
      // Neither Polars nor Parquet takes Arrow's intervals.
      return arrow::struct_({arrow::field("months", arrow::uint32()),
                             arrow::field("days", arrow::uint32()),
                             arrow::field("milliseconds", arrow::uint32())});
    default:
      return arrow::utf8();
  }
}

DataType scalar_type(const Type& type) {
  if (type.logical != Logical::none) return logical_type(type);
  switch (type.kind) {
    case Kind::boolean:
      return arrow::boolean();
    case Kind::int32:
      return arrow::int32();
    case Kind::int64:
      return arrow::int64();
    case Kind::float32:
      return arrow::float32();
    case Kind::float64:
      return arrow::float64();
    case Kind::bytes:
    case Kind::fixed:
      return arrow::binary();
    case Kind::string:
    case Kind::enumeration:
      return arrow::utf8();
    default:
      return arrow::null();
  }
}

DataType nested_type(const Type& type, record::Expansion& expansion) {
  if (type.kind == Kind::array) return arrow::list(to_field("item", *type.items, expansion));
  if (type.kind == Kind::map) {
    return arrow::map(arrow::utf8(), to_field("value", *type.items, expansion));
  }
  arrow::FieldVector fields;
  for (const Field& field : type.fields) {
    fields.push_back(to_field(field.name, *field.type, expansion));
  }
  const std::vector<std::string> names = branch_names(type);
  for (const Type* branch : branches_with_values(type)) {
    fields.push_back(to_field(names[fields.size()], *branch, expansion));
  }
  return arrow::struct_(fields);
}

}  // namespace

std::vector<const Type*> branches_with_values(const Type& choice) {
  std::vector<const Type*> branches = choice.branches;
  std::erase_if(branches, [](const Type* branch) { return branch->kind == Kind::null; });
  return branches;
}

std::vector<std::string> branch_names(const Type& choice) {
  const std::vector<const Type*> branches = branches_with_values(choice);
  std::map<std::string, int> uses;
  for (const Type* branch : branches) ++uses[short_name(*branch)];
  std::vector<std::string> names;
  for (const Type* branch : branches) {
    const std::string name = short_name(*branch);
    names.push_back(uses[name] > 1 && !branch->name.empty() ? branch->name : name);
  }
  return distinct_names(names, {});
}

std::shared_ptr<arrow::Field> to_field(const std::string& name, const Type& type,
                                       record::Expansion& expansion) {
  const std::vector<const Type*> branches = branches_with_values(type);
  if (branches.size() == 1) return to_field(name, *branches.front(), expansion);
  if (type.kind != Kind::record && type.items == nullptr && branches.empty()) {
    const auto field = expansion.field(name, scalar_type(type));
    const bool is_decimal =
        type.logical == Logical::decimal || type.logical == Logical::big_decimal;
    return is_decimal ? record::decimal_field(field) : field;
  }
  return expansion.nested(name, &type, type.kind == Kind::map ? 2 : 1,
                          [&] { return nested_type(type, expansion); });
}

}  // namespace streammill::avro
