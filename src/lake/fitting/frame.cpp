#include "lake/fitting/frame.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/typed/conform.h"
#include "lake/fit.h"
#include "lake/fitting/columns.h"
#include "lake/fitting/members.h"
#include "lake/schema_change.h"
#include "lake/write.h"
#include "schema/markers.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message + " Nothing was written.");
}

arrow::FieldVector named_members(arrow::FieldVector given, const arrow::FieldVector& kept,
                                 bool minds_case);

FieldPointer named_parts(const FieldPointer& given, const arrow::Field& kept, bool minds_case) {
  const arrow::DataType& type = *given->type();
  if (type.id() != kept.type()->id() || type.num_fields() == 0) return given;
  arrow::FieldVector parts = nested_fields(type);
  if (type.id() == Type::STRUCT) {
    parts = named_members(parts, kept.type()->fields(), minds_case);
  } else {
    parts.back() = named_parts(parts.back(), *nested_fields(*kept.type()).back(), minds_case);
  }
  return with_parts(given, parts);
}

arrow::FieldVector named_members(arrow::FieldVector given, const arrow::FieldVector& kept,
                                 bool minds_case) {
  const Members members(kept);
  std::set<std::size_t> filled;
  std::vector<FieldPointer*> others;
  const auto fill = [&](FieldPointer& field, std::size_t place) {
    const std::string name(source_name(*kept[place]));
    field = named_parts(field->WithName(name), *kept[place], minds_case);
    filled.insert(place);
  };
  for (FieldPointer& field : given) {
    if (const auto place = members.find(*field)) {
      fill(field, *place);
    } else {
      others.push_back(&field);
    }
  }
  std::map<std::string, std::size_t> unfilled;
  for (std::size_t place = 0; place < kept.size(); ++place) {
    if (!filled.contains(place)) unfilled.emplace(folded(kept[place]->name()), place);
  }
  for (FieldPointer* field : others) {
    const auto near = unfilled.find(folded((*field)->name()));
    if (near == unfilled.end()) continue;
    const std::string& name = kept[near->second]->name();
    if (name == (*field)->name()) {
      fill(*field, near->second);
    } else if (minds_case) {
      refuse(
          fmt("the frame has {0} where the table has {1}. Rename it: to {1} to fill that "
              "column, or to another name to add one.",
              in_quotes((*field)->name()), in_quotes(name)));
    }
  }
  return given;
}

std::set<FieldId> pinned_columns(const Metadata& table) {
  const Schema& schema = table.schema();
  std::vector<FieldId> fields = schema.identifier_ids;
  for (const auto& [id, reason] : pinned_fields(table)) fields.push_back(id);
  std::vector<std::string> names = table.key();
  names.push_back(table.property(property::event_time));
  if (!table.property(property::max_age_ms).empty()) names.emplace_back(meta::timestamp);
  for (const std::string& name : names) {
    if (const FieldPointer field = schema.find(name)) fields.push_back(id_of(*field));
  }
  std::set<FieldId> columns;
  for (const FieldId field : fields) {
    const std::vector<int> place = schema.place_of(field);
    if (!place.empty()) columns.insert(id_of(*schema.columns->field(place.front())));
  }
  return columns;
}

Metadata with_columns(Metadata table, const arrow::FieldVector& columns) {
  std::ranges::find(table.schemas, table.current_schema_id, &Schema::id)->columns =
      arrow::schema(columns);
  return table;
}

bool takes_all(const FieldPointer& column, int place, RowBatches rows) {
  return std::ranges::all_of(rows, [&](const auto& batch) {
    const Fitted fitted = fit(*unwrap(batch->SelectColumns({place})), arrow::schema({column}));
    return std::ranges::all_of(fitted.misfits, &Misfit::is_hollow);
  });
}

std::string remedy_for(const Misfit& misfit) {
  if (misfit.kind == Misfit::Kind::missing) return "Fill it in.";
  if (misfit.kind == Misfit::Kind::no_column) {
    return "A map's keys get no columns, nor do fields beyond the most that a table or a struct "
           "may have. Write it as JSON text in another column, or leave it out.";
  }
  return "Cast or round the frame's column, or change the table's with retype().";
}

}  // namespace

arrow::RecordBatchVector batches_of(const arrow::Table& frame) {
  constexpr std::int64_t most_rows = 128 * 1024;
  arrow::FieldVector fields = frame.fields();
  arrow::ChunkedArrayVector columns = frame.columns();
  std::set<std::string> names;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const FieldPointer field = fields[i];
    if (!names.insert(field->name()).second) {
      refuse(fmt("the frame has two columns named {}. Rename one.", in_quotes(field->name())));
    }
    // Polars has the headers as lists of pairs.
    if (is_metadata_column(field->name()) && is_list(*field->type())) {
      fields[i] =
          field->WithMetadata(arrow::key_value_metadata({std::string(map_marker)}, {"true"}));
    }
    if (has_marker(*field, untyped_marker) && columns[i]->null_count() == frame.num_rows()) {
      fields[i] = arrow::field(field->name(), arrow::null());
      columns[i] = std::make_shared<arrow::ChunkedArray>(
          arrow::MakeArray(null_array(arrow::null(), static_cast<std::size_t>(frame.num_rows()))));
    }
  }
  const auto schema = arrow::schema(fields);
  if (frame.num_rows() == 0) return {unwrap(arrow::RecordBatch::MakeEmpty(schema))};
  arrow::TableBatchReader reader(arrow::Table::Make(schema, columns, frame.num_rows()));
  reader.set_chunksize(most_rows);
  return unwrap(reader.ToRecordBatches());
}

arrow::RecordBatchVector named_for(const Schema& schema, RowBatches rows, bool minds_case) {
  const auto named = arrow::schema(
      named_members(rows.front()->schema()->fields(), schema.columns->fields(), minds_case));
  arrow::RecordBatchVector batches;
  for (const auto& batch : rows) {
    std::vector<ArrayData> arrays = batch->column_data();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      arrays[i] = renamed(arrays[i], named->fields()[i]->type());
    }
    batches.push_back(arrow::RecordBatch::Make(named, batch->num_rows(), std::move(arrays)));
  }
  return batches;
}

Metadata emptied_for(const Metadata& table, RowBatches rows) {
  const arrow::Schema& frame = *rows.front()->schema();
  if (frame.num_fields() == 0) return table;
  const std::set<FieldId> pinned = pinned_columns(table);
  const auto place_of = [&](const FieldPointer& column) {
    return frame.GetFieldIndex(std::string(source_name(*column)));
  };
  arrow::FieldVector columns = table.schema().columns->fields();
  std::erase_if(columns, [&](const FieldPointer& column) {
    return !pinned.contains(id_of(*column)) && place_of(column) < 0;
  });
  const Metadata named = with_columns(table, columns);
  const Schema grown = evolve(named, rows).schema.value_or(named.schema());
  std::erase_if(columns, [&](const FieldPointer& column) {
    const FieldId id = id_of(*column);
    return !pinned.contains(id) && !takes_all(grown.find(id), place_of(column), rows);
  });
  return with_columns(table, columns);
}

Schema ordered_like(Schema schema, const arrow::Schema& frame) {
  arrow::FieldVector columns = schema.columns->fields();
  std::ranges::stable_sort(columns, {}, [&](const FieldPointer& column) {
    const int place = frame.GetFieldIndex(std::string(source_name(*column)));
    return place < 0 ? frame.num_fields() : place;
  });
  schema.columns = arrow::schema(columns);
  return schema;
}

FittedFrame fit_all(RowBatches rows, const Schema& schema) {
  FittedFrame result;
  arrow::RecordBatchVector batches;
  std::int64_t first_row = 0;
  for (const auto& batch : rows) {
    Fitted fitted = fit(*batch, schema.columns);
    for (const Misfit& misfit : fitted.misfits) {
      if (!misfit.is_hollow) {
        refuse(fmt("in row {}, {}. {}", first_row + misfit.row, misfit.reason, remedy_for(misfit)));
      }
      result.left_out.insert(misfit.path);
    }
    first_row += batch->num_rows();
    batches.push_back(std::move(fitted.rows));
  }
  result.rows = unwrap(arrow::Table::FromRecordBatches(schema.columns, batches));
  return result;
}

}  // namespace streammill::lake::fitting
