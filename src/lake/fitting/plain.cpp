#include "lake/fitting/plain.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_dict.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_run_end.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/ree_util.h>

#include <utility>

#include "base/arrow_status.h"
#include "codec/builders.h"
#include "codec/json/encoder.h"
#include "codec/json/forms.h"
#include "codec/json/scanner.h"
#include "lake/fitting/cell.h"
#include "lake/schema.h"
#include "schema/markers.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;

Column plain(const Column& column);

/// `spell` appends a row's text, or gives false for a null.
template <class Spell>
Column texts(const Column& column, const Spell& spell) {
  const Budget budget = Bytes::unlimited().budget();
  Strings strings(budget);
  Flags nulls(budget);
  for (std::int64_t row = 0; row < column.values->length(); ++row) {
    if (!spell(row, strings.bytes)) nulls.set(static_cast<std::size_t>(row));
    require_small(strings.bytes.size(), *column.field);
    strings.end_value();
  }
  return {column.field->WithType(arrow::utf8()),
          arrow::MakeArray(strings.finish(arrow::utf8(), strings.length(), std::move(nulls)))};
}

Column spelled(const Column& column) {
  const auto encoder = JsonEncoder::of_column(*column.field, column.values);
  return texts(column, [&](auto row, Bytes& out) { return encoder->append_text(row, out); });
}

Column uuid_texts(const Column& column) {
  const auto& uuids = static_cast<const arrow::FixedSizeBinaryArray&>(*column.values);
  const Column text = texts(column, [&](std::int64_t row, Bytes& out) {
    if (uuids.IsValid(row)) forms::append_uuid(uuids.GetView(row), out);
    return uuids.IsValid(row);
  });
  return {marked(text.field, uuid_text_marker), text.values};
}

Column union_texts(const Column& column) {
  const auto& choices = static_cast<const arrow::UnionArray&>(*column.values);
  const auto* dense = dynamic_cast<const arrow::DenseUnionArray*>(&choices);
  std::vector<CellReader> branches;
  branches.reserve(static_cast<std::size_t>(choices.num_fields()));
  for (int i = 0; i < choices.num_fields(); ++i) {
    branches.emplace_back(plain({choices.type()->field(i), choices.field(i)}));
  }
  const Column text = texts(column, [&](std::int64_t row, Bytes& out) {
    const Cell cell = branches[static_cast<std::size_t>(choices.child_id(row))].at(
        dense == nullptr ? row : dense->value_offset(row));
    if (!cell.is_null()) cell.append_json(out);
    return !cell.is_null();
  });
  return {marked(text.field, json_text_marker), text.values};
}

bool is_json(std::string_view text, Bytes& scratch) {
  scratch.truncate(0);
  JsonScanner scanner(text);
  try {
    scanner.copy_value(scratch);
  } catch (const JsonSyntaxError&) {
    return false;
  }
  return scanner.at_end();
}

/// Someone may have put plain text in a column that was read as JSON text.
Column valid_json(const Column& column) {
  const auto encoder = JsonEncoder::of_column(*column.field, column.values);
  Bytes scratch = Bytes::unlimited();
  for (std::int64_t row = 0; row < column.values->length(); ++row) {
    const auto text = encoder->bytes(row);
    if (text && !is_json(*text, scratch)) return spelled(column);
  }
  return column;
}

Column plain_extension(const Column& column) {
  const auto& array = static_cast<const arrow::ExtensionArray&>(*column.values);
  const std::string name = array.extension_type()->extension_name();
  auto storage = array.storage();
  if (name == "arrow.uuid") return uuid_texts({column.field, storage});
  if (name == "arrow.bool8") storage = unwrap(arrow::compute::Cast(*storage, arrow::boolean()));
  const FieldPointer field = column.field->WithType(storage->type());
  return plain({name == "arrow.json" ? marked(field, json_text_marker) : field, storage});
}

Column plain_dictionary(const FieldPointer& field, const std::shared_ptr<arrow::Array>& indices,
                        const std::shared_ptr<arrow::Array>& dictionary) {
  const Column all = plain({field->WithType(dictionary->type()), dictionary});
  if (arrow::is_nested(all.values->type_id()) || all.values->type_id() == Type::DICTIONARY) {
    return {all.field, unwrap(arrow::compute::Take(*all.values, *indices))};
  }
  const DataType type = arrow::dictionary(indices->type(), all.values->type());
  return {all.field->WithType(type),
          std::make_shared<arrow::DictionaryArray>(type, indices, all.values)};
}

Column plain_runs(const Column& column) {
  const auto& runs = static_cast<const arrow::RunEndEncodedArray&>(*column.values);
  const arrow::ArraySpan span(*runs.data());
  Bytes places = Bytes::unlimited();
  for (std::int64_t row = 0; row < runs.length(); ++row) {
    places.push(arrow::ree_util::FindPhysicalIndex(span, row, span.offset));
  }
  const auto indices = arrow::ArrayData::Make(arrow::int64(), runs.length(),
                                              {nullptr, places.to_arrow()}, /*null_count=*/0);
  return plain_dictionary(column.field, arrow::MakeArray(indices), runs.values());
}

DataType like(const arrow::DataType& type, const arrow::FieldVector& children) {
  if (const auto* fixed = dynamic_cast<const arrow::FixedSizeListType*>(&type)) {
    return arrow::fixed_size_list(children.front(), fixed->list_size());
  }
  if (type.id() == Type::LIST_VIEW) return arrow::list_view(children.front());
  if (type.id() == Type::LARGE_LIST_VIEW) return arrow::large_list_view(children.front());
  return with_children(type, children);
}

Column plain_nested(const Column& column) {
  const ArrayData data = column.values->data()->Copy();
  arrow::FieldVector fields = column.field->type()->fields();
  bool changed = false;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Column child = plain({fields[i], arrow::MakeArray(data->child_data[i])});
    changed = changed || child.field != fields[i];
    fields[i] = child.field;
    data->child_data[i] = child.values->data();
  }
  if (!changed) return column;
  data->type = like(*data->type, fields);
  return {column.field->WithType(data->type), arrow::MakeArray(data)};
}

bool is_marked_map(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  return has_marker(field, map_marker) && is_list(type) &&
         type.field(0)->type()->id() == Type::STRUCT && type.field(0)->type()->num_fields() == 2;
}

Column pairs_as_map(const Column& column) {
  const Column pairs = items_of(column);
  const Column keys = member_of(pairs, 0);
  const Column values = member_of(pairs, 1);
  if (keys.values->null_count() > 0) return column;
  const DataType type = arrow::map(keys.values->type(), values.field);
  const std::int64_t count = pairs.values->length();
  const auto entries = arrow::ArrayData::Make(type->field(0)->type(), count, {nullptr},
                                              {keys.values->data(), values.values->data()}, 0);
  return {column.field->WithType(type),
          arrow::MakeArray(arrow::ArrayData::Make(
              type, column.values->length(),
              {validity_of(*column.values), item_offsets(*column.values, count)}, {entries}))};
}

/// Gives the very same field if nothing changes.
Column plain(const Column& column) {
  const Type::type id = column.values->type_id();
  if (id == Type::EXTENSION) return plain_extension(column);
  if (id == Type::RUN_END_ENCODED) return plain_runs(column);
  if (const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(column.values.get())) {
    return plain_dictionary(column.field, coded->indices(), coded->dictionary());
  }
  if (arrow::is_union(id)) return union_texts(column);
  if (id == Type::DURATION || arrow::is_interval(id)) return spelled(column);
  if (id == Type::FIXED_SIZE_BINARY && is_uuid(*column.field)) return uuid_texts(column);
  if (!arrow::is_nested(id)) return has_json_marker(*column.field) ? valid_json(column) : column;
  const Column nested = plain_nested(column);
  return is_marked_map(*nested.field) ? pairs_as_map(nested) : nested;
}

}  // namespace

Column plain_rows(const arrow::RecordBatch& rows) {
  const DataType type = arrow::struct_(rows.schema()->fields());
  return plain_nested({arrow::field("", type), std::make_shared<arrow::StructArray>(
                                                   type, rows.num_rows(), rows.columns())});
}

}  // namespace streammill::lake::fitting
