#include "land/upsert.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <map>
#include <utility>
#include <variant>

#include "base/base64.h"
#include "base/numbers.h"
#include "base/text.h"
#include "codec/builders.h"
#include "codec/json/encoder.h"
#include "codec/json/scanner.h"
#include "codec/record_codec.h"
#include "codec/typed/compiled_schema.h"
#include "codec/typed/router.h"
#include "land/json_values.h"
#include "land/row_decoder.h"
#include "land/rows.h"

namespace streammill::land {
namespace {

/// Why a message's key cannot give a key column.
struct NoKey {
  std::string reason;
};

/// A key column that some rows lack.
struct Wanted {
  std::string name;
  /// Their messages' keys give it as bytes, not JSON.
  bool is_binary = false;

  auto operator<=>(const Wanted&) const = default;
};

/// Rows of one group that lack the same key columns.
struct Lacking {
  std::vector<std::uint32_t> rows;
  /// By column, then by row.
  std::map<Wanted, std::vector<std::string>> values;
};

/// Whether a key of this schema has bytes for the column, which its text has in base64.
bool has_bytes_for(const RecordCodec* key, const std::string& column) {
  return key != nullptr && std::ranges::any_of(key->fields(), [&](const auto& field) {
           const arrow::Type::type type = field->type()->id();
           return (!key->is_record() || field->name() == column) &&
                  (type == arrow::Type::BINARY || type == arrow::Type::FIXED_SIZE_BINARY);
         });
}

std::optional<std::int64_t> integer_in(std::string_view json) {
  const auto number = to_number<std::int64_t>(json);
  return number && is_json_number(json) ? number : std::nullopt;
}

/// From base64, which is JSON text or, if it has only digits, a JSON number.
std::string bytes_in(const std::string& json) {
  std::string bytes;
  if (!from_base64(json.starts_with('"') ? JsonScanner(json).read_string() : json, bytes))
    throw Error(ErrorCode::internal, "the bytes of a key were not spelled in base64.");
  return bytes;
}

ArrayData strings(const DataType& type, std::span<const std::string> values, bool are_quoted) {
  const Budget budget = Bytes::unlimited().budget();
  Strings texts(budget);
  for (const std::string& value : values) {
    texts.append(are_quoted ? JsonScanner(value).read_string() : value);
  }
  return texts.finish(type, values.size(), Flags(budget));
}

ArrayData integers(std::span<const std::string> values) {
  Bytes numbers = Bytes::unlimited();
  for (const std::string& value : values) numbers.push(integer_in(value).value_or(0));
  Flags nulls(numbers.budget());
  return make_array(arrow::int64(), values.size(), std::move(nulls), {numbers.to_arrow()});
}

/// Gives rows the key columns that their values lack, from their messages' keys.
class KeyFiller {
 public:
  KeyFiller(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
            Call& call)
      : spec_(&spec), messages_(messages), changes_(&changes), call_(&call) {
    const auto own = std::ranges::count_if(changes.key, std::not_fn(is_metadata_column));
    has_one_column_ = own == 1;
  }

  /// Rejects the rows that it cannot fill.
  std::vector<ChangeGroup> fill(std::span<const ChangeGroup> groups) {
    std::vector<ChangeGroup> filled;
    for (const ChangeGroup& group : groups) {
      const auto is_whole = [&](const std::string& name) {
        const auto column = group.rows->GetColumnByName(name);
        return column && column->null_count() == 0;
      };
      if (std::ranges::all_of(changes_->key, is_whole)) {
        filled.push_back(group);
        continue;
      }
      for (const auto& [columns, lacking] : sort_rows(group)) {
        filled.push_back(select_rows(group, lacking.rows));
        for (const auto& [column, values] : lacking.values)
          add_column(filled.back(), column, values);
      }
    }
    return filled;
  }

 private:
  /// For each row. Null where its key is neither Avro nor Protobuf.
  [[nodiscard]] std::vector<std::shared_ptr<const RecordCodec>> key_codecs(
      const ChangeGroup& group) const {
    std::vector<std::shared_ptr<const RecordCodec>> codecs(group.messages.size());
    if (!Router::is_needed(spec_->decode, Role::key)) return codecs;
    std::vector<Message> own;
    own.reserve(codecs.size());
    for (const MessageNumber number : group.messages) own.push_back(messages_[number]);
    const PageSchemas schemas = look_up_schemas(spec_->topic, own, spec_->decode, *call_);
    Router router(spec_->decode, Role::key, schemas, new_budget());
    for (std::size_t row = 0; row < own.size(); ++row) {
      const auto key = own[row].key();
      if (!key) continue;
      router.route(own[row], *key, [&](const auto& schema, std::string_view) {
        codecs[row] = schema->codec;
        return std::nullopt;
      });
    }
    return codecs;
  }

  std::map<std::vector<Wanted>, Lacking> sort_rows(const ChangeGroup& group) {
    arrow::ArrayVector columns;
    for (const std::string& name : changes_->key) {
      columns.push_back(group.rows->GetColumnByName(name));
    }
    const auto keys = group.rows->GetColumnByName(std::string(meta::key));
    const auto codecs = key_codecs(group);
    std::map<std::vector<Wanted>, Lacking> sorted;
    for (std::uint32_t row = 0; row < group.messages.size(); ++row) {
      const MessageNumber number = group.messages[row];
      std::vector<Wanted> wanted;
      std::vector<std::string> values;
      for (std::size_t i = 0; i < columns.size(); ++i) {
        if (columns[i] && columns[i]->IsValid(row)) continue;
        const std::string& name = changes_->key[i];
        auto found = value_in_key(group, static_cast<const arrow::BinaryArray&>(*keys), row, name);
        if (const auto* fault = std::get_if<NoKey>(&found)) {
          changes_->rejections[number] = explain(group, name, *fault);
          break;
        }
        std::string& value = values.emplace_back(std::get<std::string>(std::move(found)));
        const bool is_encoded = has_bytes_for(codecs[row].get(), name);
        if (is_encoded) value = bytes_in(value);
        wanted.push_back(
            {.name = name, .is_binary = is_encoded || spec_->decode.key_format == Format::bytes});
      }
      if (changes_->rejections.contains(number)) continue;
      Lacking& lacking = sorted[wanted];
      lacking.rows.push_back(row);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        lacking.values[wanted[i]].push_back(std::move(values[i]));
      }
    }
    return sorted;
  }

  static std::string explain(const ChangeGroup& group, const std::string& name,
                             const NoKey& fault) {
    if (name == meta::key) return fault.reason;
    if (group.action == Action::erase) {
      return fmt("it is a tombstone, so its key must give the key column {}, and {}",
                 in_quotes(name), fault.reason);
    }
    const arrow::Schema& fields = *group.rows->schema();
    const std::string hint =
        fields.GetFieldIndex(name) < 0 ? did_you_mean(name, fields.field_names()) : "";
    return fmt("its value lacks the key column {}, and {}{}", in_quotes(name), fault.reason,
               hint.empty() ? "" : "." + hint);
  }

  [[nodiscard]] std::variant<std::string, NoKey> value_in_key(const ChangeGroup& group,
                                                              const arrow::BinaryArray& keys,
                                                              std::uint32_t row,
                                                              const std::string& name) const {
    if (!messages_[group.messages[row]].key()) return NoKey{"it has no key"};
    if (keys.IsNull(row)) {
      return NoKey{"its key is not UTF-8. Set key_format to 'bytes', or give the key's schema"};
    }
    if (is_metadata_column(name)) return NoKey{"the broker gave it none"};
    const std::string_view key = keys.GetView(row);
    if (spec_->decode.key_format == Format::bytes) {
      if (has_one_column_) return std::string(key);
      return NoKey{"keys of format 'bytes' have no fields"};
    }
    const std::string_view trimmed = trim(key);
    const bool may_be_json = trimmed.starts_with('{') || trimmed.starts_with('"');
    const Value json = may_be_json ? try_json(key).value_or(Value()) : Value();
    if (is_object(json)) {
      const Value value = member(json, name);
      if (is_null(value)) return NoKey{fmt("its key {} has no such field", in_quotes(key))};
      return json_of(value);
    }
    if (!has_one_column_) return NoKey{fmt("its key {} is no object", in_quotes(key))};
    if (!is_null(json)) return json_of(json);
    if (is_json_number(key) && takes_numbers(group, name)) return std::string(key);
    return json_of({.kind = Value::Kind::text, .text = key});
  }

  /// Whether the text of a key is to be read as a number, as other rows have one there.
  [[nodiscard]] bool takes_numbers(const ChangeGroup& group, const std::string& name) const {
    const auto field =
        (spec_->columns ? spec_->columns : group.rows->schema())->GetFieldByName(name);
    return field &&
           (arrow::is_numeric(field->type()->id()) || arrow::is_decimal(field->type()->id()));
  }

  /// A put may make the table's column, so it has a plain type where one holds its values.
  void add_column(ChangeGroup& group, const Wanted& column,
                  std::span<const std::string> values) const {
    const std::string& name = column.name;
    const bool infers = group.action == Action::put && !spec_->columns;
    const auto is_string = [](const std::string& json) { return json.starts_with('"'); };
    const auto is_integer = [](const std::string& json) { return integer_in(json).has_value(); };
    if (column.is_binary) {
      set_column(group, arrow::field(name, arrow::binary()),
                 strings(arrow::binary(), values, false));
    } else if (infers && std::ranges::all_of(values, is_string)) {
      set_column(group, arrow::field(name, arrow::utf8()), strings(arrow::utf8(), values, true));
    } else if (infers && std::ranges::all_of(values, is_integer)) {
      set_column(group, arrow::field(name, arrow::int64()), integers(values));
    } else {
      set_column(group, json_text_field(name, arrow::utf8()),
                 strings(arrow::utf8(), values, false));
    }
  }

  const PipelineSpec* spec_;
  std::span<const Message> messages_;
  Changes* changes_;
  Call* call_;
  bool has_one_column_ = false;
};

}  // namespace

void decode_upserts(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
                    Call& call) {
  Numbers values;
  Numbers tombstones;
  for (MessageNumber number = 0; number < messages.size(); ++number) {
    (messages[number].value() ? values : tombstones).push_back(number);
  }
  RowDecoder decoder(spec, messages, changes, call);
  KeyFiller filler(spec, messages, changes, call);
  const std::vector<ChangeGroup> puts = decoder.puts(values);
  const std::size_t undecodable = changes.rejections.size();
  changes.groups = filler.fill(puts);
  if (changes.rejections.size() > undecodable) {
    // The values of the rows without a key have had a say in the types.
    std::erase_if(values,
                  [&](MessageNumber number) { return changes.rejections.contains(number); });
    changes.groups = filler.fill(decoder.puts(values));
  }
  std::ranges::move(filler.fill(decoder.metadata(tombstones, Action::erase)),
                    std::back_inserter(changes.groups));
}

}  // namespace streammill::land
