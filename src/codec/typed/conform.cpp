#include "codec/typed/conform.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/datum.h>

#include <limits>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "codec/json/scanner.h"
#include "codec/record/exact.h"
#include "codec/record/iso_time.h"
#include "schema/branch.h"
#include "schema/join.h"

namespace streammill {
namespace {

using arrow::Type;

[[noreturn]] void refuse(const arrow::Field& to, std::string_view cause) {
  throw Error(ErrorCode::invalid_argument,
              fmt("a value of {} cannot become {} ({}). Give it a wider type in schema.",
                  in_quotes(to.name()), printable(to.type()->ToString()), printable(cause)));
}

ArrayData cast(const ArrayData& values, const arrow::Field& to) {
  if (values->type->Equals(to.type())) return renamed(values, to.type());
  const auto result = arrow::compute::Cast(values, to.type());
  if (!result.ok()) refuse(to, result.status().message());
  return result->array();
}

ArrayData to_text(const ArrayData& values, const arrow::Field& from, bool as_json,
                  const Budget& budget) {
  const auto array = arrow::MakeArray(values);
  const auto encoder = JsonEncoder::of_column(from, array);
  const bool unquotes = !as_json && has_json_marker(from);
  // As JSON, NaN would be lost. Inferred JSON text has it by name too.
  const bool by_name = !as_json || arrow::is_floating(from.type()->id());
  Strings texts(budget);
  Flags nulls(budget);
  for (std::int64_t row = 0; row < array->length(); ++row) {
    if (array->IsNull(row)) {
      nulls.set(static_cast<std::size_t>(row));
    } else if (unquotes) {
      const std::string_view text = encoder->bytes(row).value_or("");
      texts.bytes.append(text.starts_with('"') ? JsonScanner(text).read_string()
                                               : std::string(text));
    } else if (by_name) {
      encoder->append_text(row, texts.bytes);
    } else {
      encoder->append_json(row, texts.bytes);
    }
    if (texts.bytes.size() > INT32_MAX) refuse(from, "its text would pass 2 GiB in one batch");
    texts.end_value();
  }
  return texts.finish(arrow::utf8(), texts.length(), std::move(nulls));
}

/// Nothing unless the text is a whole number of `unit`, in nanoseconds, since 1970.
template <class Stored>
std::optional<Stored> count_in(std::string_view text, record::Int128 unit) {
  using Kind = record::Value::Kind;
  const record::Value time = record::parse_iso_time(text);
  const bool takes_times = unit < record::nanoseconds_a_day;
  if (time.kind != Kind::date && (time.kind != Kind::timestamp || !takes_times))
    return std::nullopt;
  const auto count = static_cast<Stored>(time.number / unit);
  return count * unit == time.number ? std::optional(count) : std::nullopt;
}

template <class Stored>
ArrayData to_times(const ArrayData& values, const arrow::Field& to, record::Int128 unit,
                   const Budget& budget) {
  const arrow::StringArray texts(values);
  Bytes counts(budget);
  Flags nulls(budget);
  for (std::int64_t row = 0; row < texts.length(); ++row) {
    if (texts.IsNull(row)) nulls.set(static_cast<std::size_t>(row));
    const auto count = texts.IsNull(row) ? Stored{0} : count_in<Stored>(texts.GetView(row), unit);
    if (!count) refuse(to, "it is " + in_quotes(texts.GetView(row)));
    counts.push(*count);
  }
  return make_array(to.type(), static_cast<std::size_t>(texts.length()), std::move(nulls),
                    {counts.to_arrow()});
}

record::Decimal exact_decimal(const record::Value& value, const arrow::DecimalType& type,
                              const arrow::Field& to) try {
  record::Decimal number = record::as_decimal(value, type.precision(), type.scale());
  constexpr std::size_t sure_digits = std::numeric_limits<double>::digits10;
  if (value.kind == record::Value::Kind::real &&
      number.digits.find_first_not_of('0', sure_digits) != std::string::npos) {
    throw Error(ErrorCode::invalid_argument,
                fmt("{} holds about {} as a float, which has only {} sure digits. Give it the type "
                    "float64 in schema.",
                    in_quotes(to.name()), record::describe(value), sure_digits));
  }
  return number;
} catch (const record::Misfit&) {
  refuse(to, "it is " + record::describe(value));
}

/// Arrow's cast would round a float without a word.
ArrayData to_decimals(const ArrayData& values, const arrow::Field& from, const arrow::Field& to,
                      const Budget& budget) {
  const auto& type = static_cast<const arrow::DecimalType&>(*to.type());
  const auto cells = record::Cells::of_column(from, arrow::MakeArray(values));
  Strings texts(budget);
  Flags nulls(budget);
  for (std::int64_t row = 0; row < values->length; ++row) {
    if (values->IsNull(row)) {
      nulls.set(static_cast<std::size_t>(row));
    } else {
      exact_decimal(cells->at(row), type, to).append_to(texts.bytes);
    }
    texts.end_value();
  }
  return cast(texts.finish(arrow::utf8(), texts.length(), std::move(nulls)), to);
}

ArrayData rebuilt(const ArrayData& values, DataType type, std::vector<ArrayData> children) {
  ArrayData result = values->Copy();
  result->type = std::move(type);
  result->child_data = std::move(children);
  return result;
}

ArrayData conform_struct(const ArrayData& values, const arrow::DataType& from, const DataType& to,
                         const Budget& budget) {
  std::vector<ArrayData> children;
  for (const FieldPointer& field : to->fields()) {
    const int index = static_cast<const arrow::StructType&>(from).GetFieldIndex(field->name());
    children.push_back(index < 0 ? null_array(field->type(), static_cast<std::size_t>(
                                                                 values->offset + values->length))
                                 : conform(values->child_data[static_cast<std::size_t>(index)],
                                           *from.field(index), *field, budget));
  }
  return rebuilt(values, to, std::move(children));
}

/// Null if the struct has no such branch.
ArrayData to_branch(const ArrayData& values, const arrow::Field& from, const DataType& to,
                    const Budget& budget) {
  for (const std::string& name : branches_for(*from.type())) {
    if (static_cast<const arrow::StructType&>(*to).GetFieldIndex(name) < 0) continue;
    Flags nulls(budget);
    for (std::int64_t row = 0; row < values->length; ++row) {
      if (values->IsNull(row)) nulls.set(static_cast<std::size_t>(row));
    }
    const DataType alone = arrow::struct_({from.WithName(name)});
    const auto length = static_cast<std::size_t>(values->length);
    return conform_struct(make_array(alone, length, std::move(nulls), {}, {values}), *alone, to,
                          budget);
  }
  return nullptr;
}

ArrayData conform_map(const ArrayData& values, const arrow::DataType& from, const DataType& to,
                      const Budget& budget) {
  const ArrayData& entries = values->child_data.front();
  const DataType& entry = to->field(0)->type();
  std::vector<ArrayData> children;
  for (const int side : {0, 1}) {
    children.push_back(conform(entries->child_data[children.size()],
                               *from.field(0)->type()->field(side), *entry->field(side), budget));
  }
  return rebuilt(values, to, {rebuilt(entries, entry, std::move(children))});
}

/// A null member stands for a key that the object did not have.
ArrayData struct_to_map(const ArrayData& values, const arrow::DataType& from, const DataType& to,
                        const Budget& budget) {
  const auto& map = static_cast<const arrow::MapType&>(*to);
  std::vector<ArrayData> members;
  for (const FieldPointer& field : from.fields()) {
    const auto member = values->child_data[members.size()]->Slice(values->offset, values->length);
    members.push_back(conform(member, *field, *map.item_field(), budget));
  }
  Strings keys(budget);
  Offsets ends(budget);
  Flags nulls(budget);
  std::vector<std::int64_t> places;
  for (std::int64_t row = 0; row < values->length; ++row) {
    if (values->IsNull(row)) nulls.set(static_cast<std::size_t>(row));
    for (std::size_t i = 0; i < members.size() && values->IsValid(row); ++i) {
      if (members[i]->IsNull(row)) continue;
      keys.append(from.fields()[i]->name());
      places.push_back((static_cast<std::int64_t>(i) * values->length) + row);
    }
    ends.push(places.size());
  }
  if (members.empty()) members.push_back(null_array(map.item_type(), 0));
  return make_map(to, static_cast<std::size_t>(values->length), std::move(nulls), std::move(ends),
                  cast(keys.finish(arrow::utf8(), places.size(), Flags(budget)), *map.key_field()),
                  gather(members, places));
}

/// Anything else is left to Arrow's cast.
ArrayData conform_nested(const ArrayData& values, const arrow::Field& from, const arrow::Field& to,
                         const Budget& budget) {
  const arrow::DataType& source = *from.type();
  const Type::type target = to.type()->id();
  if (source.id() == Type::STRUCT && target == Type::STRUCT) {
    return conform_struct(values, source, to.type(), budget);
  }
  if (target == Type::STRUCT) {
    if (ArrayData branch = to_branch(values, from, to.type(), budget)) return branch;
  }
  if (source.id() == Type::STRUCT && target == Type::MAP) {
    return struct_to_map(values, source, to.type(), budget);
  }
  if (source.id() == Type::MAP && target == Type::MAP) {
    return conform_map(values, source, to.type(), budget);
  }
  if (source.id() == Type::LIST && (target == Type::LIST || target == Type::LARGE_LIST)) {
    const FieldPointer& item = to.type()->field(0);
    ArrayData items = conform(values->child_data.front(), *source.field(0), *item, budget);
    return cast(rebuilt(values, arrow::list(item), {std::move(items)}), to);
  }
  return cast(values, to);
}

}  // namespace

ArrayData conform(const ArrayData& values, const arrow::Field& from, const arrow::Field& to,
                  const Budget& budget) {
  const arrow::DataType& source = *from.type();
  const Type::type target = to.type()->id();
  if (has_json_marker(from) == has_json_marker(to) && source.Equals(to.type(), true)) return values;
  if (source.id() == Type::NA)
    return null_array(to.type(), static_cast<std::size_t>(values->length));
  if (arrow::is_string(target) || target == Type::STRING_VIEW) {
    const bool is_text =
        source.id() == Type::STRING && has_json_marker(from) == has_json_marker(to);
    return cast(is_text ? values : to_text(values, from, has_json_marker(to), budget), to);
  }
  if (source.id() == Type::STRING && target == Type::DATE32) {
    return to_times<std::int32_t>(values, to, record::nanoseconds_a_day, budget);
  }
  if (source.id() == Type::STRING && target == Type::TIMESTAMP) {
    const int unit = static_cast<const arrow::TimestampType&>(*to.type()).unit();
    return to_times<std::int64_t>(values, to, record::power_of_ten(9 - (3 * unit)), budget);
  }
  if (arrow::is_decimal(target) &&
      (source.id() == Type::STRING || arrow::is_floating(source.id()))) {
    return to_decimals(values, from, to, budget);
  }
  return conform_nested(values, from, to, budget);
}

ArrayData renamed(const ArrayData& values, const DataType& type) {
  if (values->type == type) return values;
  std::vector<ArrayData> children;
  for (const FieldPointer& field : type->fields()) {
    children.push_back(renamed(values->child_data[children.size()], field->type()));
  }
  return rebuilt(values, type, std::move(children));
}

ArrayData gather(const std::vector<ArrayData>& arrays, std::span<const std::int64_t> places) {
  arrow::ArrayVector pieces;
  for (const ArrayData& array : arrays) {
    pieces.push_back(arrow::MakeArray(renamed(array, arrays.front()->type)));
  }
  arrow::Int64Builder indices;
  check(indices.Reserve(std::ssize(places)));
  for (const std::int64_t place : places) {
    if (place < 0) {
      indices.UnsafeAppendNull();
    } else {
      indices.UnsafeAppend(place);
    }
  }
  const auto all = pieces.size() == 1 ? pieces.front() : unwrap(arrow::Concatenate(pieces));
  return unwrap(arrow::compute::Take(*all, *unwrap(indices.Finish())))->data();
}

}  // namespace streammill
