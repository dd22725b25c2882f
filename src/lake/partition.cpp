#include "lake/partition.h"

#include <arrow/array/array_base.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"
#include "lake/transform.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using Kind = Transform::Kind;
using Value = std::optional<std::string>;

struct Term {
  Transform transform;
  std::string column;
};

[[noreturn]] void refuse(const std::string& term, const std::string& reason) {
  throw Error(ErrorCode::invalid_argument,
              fmt("cannot partition by {}: {}", in_quotes(term), reason));
}

Term read_term(const std::string& term) {
  const std::string_view text = trim(term);
  const std::size_t open = text.find('(');
  if (!text.empty() && open == std::string_view::npos) return {.column = std::string(text)};
  std::optional<Transform> transform;
  std::string_view column;
  if (text.ends_with(')')) {
    std::string name = lower_case(trim(text.substr(0, open)));
    if (name.ends_with('s')) name.pop_back();  // Spark's days(ts)
    column = text.substr(open + 1, text.size() - open - 2);
    transform = Transform::parse(name);
    if (const std::size_t comma = column.find(','); !transform && comma != std::string_view::npos) {
      transform = Transform::parse(fmt("{}[{}]", name, trim(column.substr(0, comma))));
      column.remove_prefix(comma + 1);
    }
  }
  if (!transform || trim(column).empty()) {
    refuse(term,
           "give a column, or one of year(COLUMN), month(COLUMN), day(COLUMN), hour(COLUMN), "
           "bucket(16, COLUMN), truncate(4, COLUMN) and identity(COLUMN). Give several terms "
           "one by one.");
  }
  return {.transform = *transform, .column = std::string(trim(column))};
}

FieldId source_of(const Term& term, const std::string& text, const Schema& schema) {
  const auto field = schema.find(term.column);
  if (!field) {
    refuse(text, fmt("there is no column {}.{}", in_quotes(term.column),
                     did_you_mean(term.column, schema.columns->field_names())));
  }
  if (schema.place_of(id_of(*field)).empty()) {
    refuse(text, "the field is inside a list or a map. Choose one that each row has once.");
  }
  if (!term.transform.takes(*field->type())) {
    refuse(text, fmt("{} does not take a column of type {}. Choose another column or transform.",
                     term.transform.name(), printable(type_name(*field))));
  }
  // Iceberg's Java library gives such a value a length in a manifest, against the specification.
  if (term.transform.kind == Kind::identity && type_name(*field).starts_with("fixed")) {
    refuse(text, "Spark cannot read partitions of fixed-size bytes. Use bucket(16, COLUMN).");
  }
  return id_of(*field);
}

/// Other engines refuse a spec with two fields of one sort on a column.
Kind sort_of(Kind kind) {
  return kind == Kind::year || kind == Kind::month || kind == Kind::hour ? Kind::day : kind;
}

/// Only an identity field may have a column's name.
std::string name_for(const Term& term, const PartitionSpec& spec, const Schema& schema) {
  const Kind kind = term.transform.kind;
  if (kind == Kind::identity) return term.column;
  const std::string stem =
      fmt("{}_{}", term.column, kind == Kind::truncate ? "trunc" : term.transform.name());
  std::string name = stem;
  for (int suffix = 1;
       schema.find(name) || std::ranges::count(spec.fields, name, &PartitionField::name) > 0;
       ++suffix) {
    name = fmt("{}_{}", stem, suffix);
  }
  return name;
}

/// One field's distinct values, and which of them each row has.
struct Coded {
  std::vector<Value> values;
  std::vector<std::uint32_t> codes;
};

Coded transformed(const arrow::Table& rows, const PartitionField& field, const Schema& schema) {
  const auto transform = Transform::parse(field.transform);
  const auto count = static_cast<std::size_t>(rows.num_rows());
  if (transform && transform->kind == Kind::none) {
    return {.values = {std::nullopt}, .codes = std::vector<std::uint32_t>(count)};
  }
  const std::vector<int> place = schema.place_of(field.source);
  if (!transform || place.empty() || !transform->takes(*schema.find(field.source)->type())) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the table is partitioned by {} as {}, which streammill cannot compute. Change "
                    "its partitions with the engine that made it, or write to another table.",
                    in_quotes(field.name), in_quotes(field.transform)));
  }
  const auto column = unwrap(arrow::FieldPath(place).GetFlattened(rows));
  Coded coded;
  coded.codes.reserve(count);
  std::unordered_map<Value, std::uint32_t> known;
  std::uint32_t code = 0;
  for (const auto& chunk : column->chunks()) {
    for (std::int64_t row = 0; row < chunk->length(); ++row) {
      Value value = transform->apply(value_at(*chunk, row), *column->type());
      if (coded.values.empty() || coded.values[code] != value) {
        code = known.try_emplace(value, static_cast<std::uint32_t>(known.size())).first->second;
        if (code == coded.values.size()) coded.values.push_back(std::move(value));
      }
      coded.codes.push_back(code);
    }
  }
  return coded;
}

std::vector<PartitionRows> split_further(const std::vector<PartitionRows>& groups,
                                         const Coded& coded) {
  std::vector<PartitionRows> finer;
  // For each value, the latest group that has it, counted from 1.
  std::vector<std::size_t> latest(coded.values.size());
  for (const PartitionRows& group : groups) {
    const std::size_t first = finer.size();
    for (const std::int64_t row : group.rows) {
      const std::uint32_t code = coded.codes[static_cast<std::size_t>(row)];
      if (latest[code] <= first) {
        finer.push_back({.partition = group.partition});
        finer.back().partition.values.push_back(coded.values[code]);
        latest[code] = finer.size();
      }
      finer[latest[code] - 1].rows.push_back(row);
    }
  }
  return finer;
}

}  // namespace

PartitionSpec PartitionSpec::parse(std::span<const std::string> terms, const Schema& schema) {
  PartitionSpec spec;
  for (const std::string& text : terms) {
    const Term term = read_term(text);
    const FieldId source = source_of(term, text, schema);
    for (const PartitionField& earlier : spec.fields) {
      if (earlier.source == source &&
          sort_of(Transform::parse(earlier.transform)->kind) == sort_of(term.transform.kind)) {
        refuse(text, "an earlier term splits that column in the same way. Keep the finer one.");
      }
    }
    spec.fields.push_back({.source = source,
                           .id = first_partition_id + static_cast<FieldId>(spec.fields.size()),
                           .name = name_for(term, spec, schema),
                           .transform = term.transform.text()});
  }
  return spec;
}

std::vector<std::string> PartitionSpec::terms(const Schema& schema) const {
  std::vector<std::string> result;
  for (const PartitionField& field : fields) {
    const std::string column =
        schema.find(field.source) ? schema.path_of(field.source) : field.name;
    const auto transform = Transform::parse(field.transform);
    if (transform && transform->size > 0) {
      result.push_back(fmt("{}({}, {})", transform->name(), transform->size, column));
    } else if (field.transform == "identity" && column.find('(') == std::string::npos) {
      result.push_back(column);
    } else {
      result.push_back(fmt("{}({})", field.transform, column));
    }
  }
  return result;
}

std::string source_of_term(const std::string& term) { return read_term(term).column; }

std::vector<PartitionRows> split_by_partition(const arrow::Table& rows, const PartitionSpec& spec,
                                              const Schema& schema) {
  if (rows.num_rows() == 0) return {};
  std::vector<PartitionRows> groups(1);
  groups[0].partition.spec_id = spec.id;
  groups[0].rows.resize(static_cast<std::size_t>(rows.num_rows()));
  std::iota(groups[0].rows.begin(), groups[0].rows.end(), 0);
  for (const PartitionField& field : spec.fields) {
    groups = split_further(groups, transformed(rows, field, schema));
  }
  return groups;
}

}  // namespace streammill::lake
