#include "codec/avro/encoder.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "avro/binary.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "codec/avro/scalar_encoder.h"
#include "codec/record/encoder.h"
#include "codec/record/exact.h"

namespace streammill::avro {
namespace {

using record::Misfit;
using record::Names;
using record::Value;
using NamesByType = std::unordered_map<const Type*, Names>;

NamesByType names_under(const Type& root) {
  NamesByType names;
  for (std::vector<const Type*> left{&root}; !left.empty();) {
    const Type& type = *left.back();
    left.pop_back();
    if (names.contains(&type)) continue;
    std::vector<std::string> own = type.kind == Kind::choice ? branch_names(type) : type.symbols;
    for (const Field& field : type.fields) {
      own.push_back(field.name);
      left.push_back(field.type);
    }
    left.insert(left.end(), type.branches.begin(), type.branches.end());
    if (type.items != nullptr) left.push_back(type.items);
    names.emplace(&type, Names(std::move(own)));
  }
  return names;
}

bool is_null(const Type* type) { return type->kind == Kind::null; }
bool is_float(const Type* type) {
  return type->kind == Kind::float32 || type->kind == Kind::float64;
}
bool takes_null(const Type& type) {
  return is_null(&type) || std::ranges::any_of(type.branches, is_null);
}

/// Whether a union should try this branch before those that would only convert the value.
bool is_natural(const Type& type, const Value& value) {
  const bool is_plain = type.logical == Logical::none;
  const bool is_integer = is_plain && (type.kind == Kind::int32 || type.kind == Kind::int64);
  const bool is_decimal = type.logical == Logical::decimal || type.logical == Logical::big_decimal;
  switch (value.kind) {
    case Value::Kind::boolean:
      return type.kind == Kind::boolean;
    case Value::Kind::integer:
      return is_integer;
    case Value::Kind::real:
      return type.kind == Kind::float64;
    case Value::Kind::decimal:
      if (!value.spelled) return is_decimal;
      if (value.text.find_first_of(".eE") == std::string_view::npos) return is_integer;
      return type.kind == Kind::float64;
    case Value::Kind::text:
      return type.kind == Kind::string || type.kind == Kind::enumeration;
    case Value::Kind::bytes:
      return is_plain && (type.kind == Kind::bytes || type.kind == Kind::fixed);
    case Value::Kind::list:
      return type.kind == Kind::array;
    case Value::Kind::object:
      return type.kind == Kind::record || type.kind == Kind::map;
    case Value::Kind::date:
      return type.logical == Logical::date;
    case Value::Kind::timestamp:
      return type.logical == (value.zoned ? Logical::timestamp : Logical::local_timestamp);
    default:
      return !is_plain;
  }
}

/// Appends one row.
class Writer {
 public:
  Writer(const NamesByType& names, Bytes& out) : names_(&names), out_(&out) {}

  void append(const Type& type, const Value& value, int depth) {
    switch (type.kind) {
      case Kind::record:
        append_record(type, as_nested(value, Value::Kind::object, "a record"), depth + 1);
        break;
      case Kind::array:
        append_array(type, as_nested(value, Value::Kind::list, "a list"), depth + 1);
        break;
      case Kind::map:
        append_map(type, record::Entries(value), depth + 1);
        break;
      case Kind::choice:
        append_choice(type, value, depth);
        break;
      case Kind::enumeration:
        append_symbol(type, value);
        break;
      default:
        append_scalar(type, value, *out_);
    }
  }

 private:
  /// Unions within unions can be tried in more ways than there is time for.
  static constexpr int max_failed_tries = 100'000;

  void append_record(const Type& type, const Value& object, int depth) {
    record::check_depth(depth);
    const std::vector<std::int64_t> members = names_->at(&type).match(object);
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Field& field = type.fields[i];
      record::within(field.name, [&] {
        if (members[i] != Names::absent) {
          append(*field.type, object.item(members[i]), depth);
        } else if (field.default_value) {
          out_->append(*field.default_value);
        } else if (takes_null(*field.type)) {
          append(*field.type, {}, depth);
        } else {
          throw Misfit("is missing, and the schema requires it. Add it.");
        }
      });
    }
  }

  void append_array(const Type& type, const Value& list, int depth) {
    record::check_depth(depth);
    if (list.size > 0) append_long(list.size, *out_);
    for (std::int64_t i = 0; i < list.size; ++i) {
      record::within(i, [&] { append(*type.items, list.item(i), depth); });
    }
    append_size(0, *out_);
  }

  void append_map(const Type& type, const record::Entries& entries, int depth) {
    record::check_depth(depth);
    // A struct that stands for a map has a null for each key that only other rows have.
    const bool keeps_nulls = takes_null(*type.items);
    std::vector<std::pair<Value, Value>> kept;
    for (std::int64_t i = 0; i < entries.size(); ++i) {
      auto entry = entries.at(i);
      if (keeps_nulls || entry.second.kind != Value::Kind::null) kept.push_back(std::move(entry));
    }
    if (!kept.empty()) append_size(kept.size(), *out_);
    for (const auto& entry : kept) {
      append_bytes(as_text(entry.first), *out_);
      record::within(entry.first.text, [&] { append(*type.items, entry.second, depth); });
    }
    append_size(0, *out_);
  }

  void append_symbol(const Type& type, const Value& value) {
    const std::string_view text = as_text(value);
    const auto index = names_->at(&type).find(text);
    if (!index) {
      const std::string near = did_you_mean(text, type.symbols);
      refuse(value, fmt("a symbol of {}", in_quotes(type.name)),
             near.empty() ? "Add it to the schema." : trim(near));
    }
    append_size(*index, *out_);
  }

  void append_branch(const Type& type, std::size_t branch, const Value& value, int depth) {
    append_size(branch, *out_);
    append(*type.branches[branch], value, depth);
  }

  /// Where the `member`th of the branches with values is among them all.
  static std::size_t branch_of(const Type& type, std::size_t member) {
    std::size_t branch = 0;
    while (is_null(type.branches[branch]) || member-- > 0) ++branch;
    return branch;
  }

  void append_choice(const Type& type, const Value& value, int depth) {
    const auto& branches = type.branches;
    const auto null = std::ranges::find_if(branches, is_null);
    const bool keeps_nan =
        value.kind == Value::Kind::real && std::ranges::any_of(branches, is_float);
    if (null != branches.end() && is_missing(value) && !keeps_nan) {
      append_long(null - branches.begin(), *out_);
    } else if (names_->at(&type).all().size() == 1) {
      append_branch(type, branch_of(type, 0), value, depth);
    } else if (!append_named_branch(type, value, depth + 1)) {
      append_first_that_fits(type, value, depth + 1);
    }
  }

  /// As a read gives a union: an object of its branches, one of which is not null.
  bool append_named_branch(const Type& type, const Value& value, int depth) {
    if (value.kind != Value::Kind::object) return false;
    const Names& names = names_->at(&type);
    std::optional<std::pair<std::size_t, Value>> chosen;
    for (std::int64_t i = 0; i < value.size; ++i) {
      Value item = value.item(i);
      if (item.kind == Value::Kind::null) continue;
      const auto member = names.find(value.key(i).text, static_cast<std::size_t>(i));
      if (!member || chosen) return false;
      chosen.emplace(*member, std::move(item));
    }
    if (!chosen) return false;
    record::check_depth(depth);
    record::within(names.all()[chosen->first], [&] {
      append_branch(type, branch_of(type, chosen->first), chosen->second, depth);
    });
    return true;
  }

  void append_first_that_fits(const Type& type, Value value, int depth) {
    const std::size_t start = out_->size();
    value.cell_json = {};  // Any value would otherwise fit a string.
    std::optional<Misfit> nearest;
    for (const bool natural : {true, false}) {
      for (std::size_t branch = 0; branch < type.branches.size(); ++branch) {
        if (is_null(type.branches[branch])) continue;
        if (is_natural(*type.branches[branch], value) != natural) continue;
        try {
          append_branch(type, branch, value, depth);
          return;
        } catch (const Misfit& misfit) {
          if (++failed_tries_ > max_failed_tries) throw;
          out_->truncate(start);
          if (natural && (!nearest || misfit.path().size() > nearest->path().size()))
            nearest = misfit;
        }
      }
    }
    if (nearest) throw Misfit(*nearest);
    refuse(value, fmt("one of {}", in_quotes(join(names_->at(&type).all(), ", "))));
  }

  const NamesByType* names_;
  Bytes* out_;
  int failed_tries_ = 0;
};

std::unique_ptr<record::Cells> rows_for(const Type& root, const Names& names,
                                        const arrow::RecordBatch& columns) {
  if (root.kind == Kind::record) {
    std::vector<std::string> needed;
    for (const Field& field : root.fields) {
      if (!field.default_value && !takes_null(*field.type)) needed.push_back(field.name);
    }
    record::check_columns(*columns.schema(), names, needed);
    return record::Cells::of_rows(columns);
  }
  if (columns.num_columns() == 1) {
    return record::Cells::of_column(*columns.schema()->field(0), columns.column(0));
  }
  const auto is_record = [](const Type* type) { return type->kind == Kind::record; };
  if (std::ranges::any_of(root.branches, is_record)) return record::Cells::of_rows(columns);
  throw Error(ErrorCode::invalid_argument,
              fmt("the schema is no record, so it takes one column, not {}. Choose one.",
                  columns.num_columns()));
}

}  // namespace

std::unique_ptr<RecordEncoder> make_encoder(const Type& root, bool bare_bytes,
                                            const arrow::RecordBatch& columns) {
  return make_encoder(root, bare_bytes, rows_for(root, names_under(root).at(&root), columns));
}

std::unique_ptr<RecordEncoder> make_encoder(const Type& root, bool bare_bytes,
                                            std::unique_ptr<record::Cells> rows) {
  return encoder_of(std::move(rows),
                    [&root, bare_bytes, names = names_under(root)](const Value& row, Bytes& out) {
                      if (std::string scratch; bare_bytes) {
                        out.append(as_bytes(row, scratch));
                      } else {
                        Writer(names, out).append(root, row, 0);
                      }
                    });
}

}  // namespace streammill::avro
