#include "codec/message_encoder.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/arrow_status.h"
#include "base/error.h"
#include "base/text.h"
#include "codec/registry/framing.h"
#include "message/naming.h"
#include "schema/names.h"

namespace streammill {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::vector<int> payload_columns(const arrow::Schema& schema) {
  std::vector<int> columns;
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (!schema.field(i)->name().starts_with(meta::prefix)) columns.push_back(i);
  }
  return columns;
}

void check_columns(const arrow::Table& table, const EncodeOptions& options) {
  const std::vector<std::string> names = table.schema()->field_names();
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) {
      refuse(fmt("two columns are named {}. Rename one.", in_quotes(name)));
    }
  }
  if (table.num_rows() == 0 && payload_columns(*table.schema()).empty()) return;
  if (options.key && !seen.contains(*options.key)) {
    refuse(fmt("there is no column {} to take keys from.{}", in_quotes(*options.key),
               did_you_mean(*options.key, names)));
  }
  if (options.keep_metadata && std::ranges::none_of(names, is_metadata_column)) {
    refuse(
        "there is no metadata to keep: no _sm_key, _sm_headers or _sm_timestamp column. Use "
        "rows as a read gave them, or leave the option out.");
  }
}

CellBytes cells_of(const arrow::RecordBatch& batch, const std::string& name) {
  return {*batch.schema()->GetFieldByName(name), batch.GetColumnByName(name)};
}

bool names_schema(std::string_view bytes, Role role, std::span<const Header> headers) {
  if (std::ranges::find(headers, schema_id_header(role), &Header::name) != headers.end())
    return true;
  const auto frame = frame_of_prefix(bytes);
  return frame && frame->id.is_likely() && !may_be_long_key(bytes, role);
}

/// The key's column stays in the value, unless the value's schema has no place for it.
bool is_only_a_key(const std::string& column, const EncodeOptions& options) {
  const auto& codec = options.values->schema->codec;
  return column == options.key && codec && codec->is_record() &&
         arrow::Schema(codec->fields()).GetFieldIndex(column) < 0;
}

RowTexts texts_of(const arrow::RecordBatch& batch, const std::string& name) {
  return [cells = std::make_shared<CellBytes>(cells_of(batch, name))](
             std::int64_t row, Bytes& scratch) { return cells->at(row, scratch); };
}

/// Binary cells are spelled in base64, as `_sm_key` shows a key whose schema is bytes.
RowTexts key_column_texts(const arrow::RecordBatch& batch, const std::string& name) {
  const auto field = batch.schema()->GetFieldByName(name);
  const arrow::Type::type id = field->type()->id();
  if (!arrow::is_binary(id) && id != arrow::Type::BINARY_VIEW &&
      id != arrow::Type::FIXED_SIZE_BINARY) {
    return texts_of(batch, name);
  }
  const std::shared_ptr<const JsonEncoder> cells =
      JsonEncoder::of_column(*field, batch.GetColumnByName(name));
  return [cells](std::int64_t row, Bytes& scratch) {
    scratch.truncate(0);
    return cells->append_text(row, scratch) ? std::optional(scratch.view()) : std::nullopt;
  };
}

/// A key that was read without its registry is still framed, and goes out as it is.
RowTexts kept_key_texts(const arrow::RecordBatch& batch) {
  return [metadata = std::make_shared<KeptMetadata>(batch)](std::int64_t row, Bytes& spelled) {
    const auto text = metadata->key_text(row, spelled);
    if (!text || metadata->has_key_bytes(row)) return text;
    thread_local MessageScratch scratch;
    scratch.decoded.clear();
    metadata->headers(row, scratch);
    return names_schema(*text, Role::key, scratch.headers) ? std::nullopt : text;
  };
}

/// Nothing unless every cell of the column has a value, of whatever type.
std::vector<std::string> spellings_of(const arrow::Table& table, std::string_view name) {
  const int index = table.schema()->GetFieldIndex(std::string(name));
  if (index < 0 || table.column(index)->null_count() > 0) return {};
  std::vector<std::string> spellings;
  spellings.reserve(static_cast<std::size_t>(table.num_rows()));
  Bytes spelled = Bytes::unlimited();
  for (const auto& chunk : table.column(index)->chunks()) {
    const CellBytes cells(*table.field(index), chunk);
    for (std::int64_t row = 0; row < chunk->length(); ++row) {
      spellings.emplace_back(cells.at(row, spelled).value_or(""));
    }
  }
  return spellings;
}

}  // namespace

MessageEncoder::MessageEncoder(const arrow::Table& table, EncodeOptions options, Call& call)
    : options_(std::move(options)) {
  check_columns(table, options_);
  const std::vector<int> payload = payload_columns(*table.schema());
  arrow::TableBatchReader batches(table);
  for (std::int64_t row = 0; row < table.num_rows();) {
    const auto batch = unwrap(batches.Next());
    Part part{.first_row = row, .metadata = KeptMetadata(*batch)};
    if (options_.key) part.keys = cells_of(*batch, *options_.key);
    if (options_.value) {
      part.values = cells_of(*batch, *options_.value);
    } else if (!payload.empty() && !options_.values) {
      part.objects = JsonEncoder::of_rows(*unwrap(batch->SelectColumns(payload)));
    }
    add_schemas(part, *batch, payload, call);
    parts_.push_back(std::move(part));
    row += batch->num_rows();
  }
}

void MessageEncoder::add_schemas(Part& part, const arrow::RecordBatch& batch,
                                 const std::vector<int>& payload, Call& call) const {
  if (options_.values && options_.value) {
    part.typed_values.emplace(
        *options_.values, texts_of(batch, *options_.value), batch.num_rows(),
        options_.untyped_cells ? TextKind::untyped_objects : TextKind::objects, call);
  } else if (options_.values) {
    std::vector<int> columns = payload;
    std::erase_if(columns,
                  [&](int column) { return is_only_a_key(batch.column_name(column), options_); });
    part.typed_values.emplace(*options_.values, *unwrap(batch.SelectColumns(columns)));
  }
  if (!options_.keys) return;
  part.key_texts = options_.key ? key_column_texts(batch, *options_.key) : kept_key_texts(batch);
  part.typed_keys.emplace(*options_.keys, part.key_texts, batch.num_rows(), TextKind::keys, call);
}

std::optional<std::string_view> MessageEncoder::Part::payload(std::int64_t row,
                                                              MessageScratch& scratch) const {
  if (typed_values) return typed_values->encode(row, scratch.value);
  if (!objects) return values ? values->at(row, scratch.value) : std::nullopt;
  scratch.value.truncate(0);
  objects->append_json(row, scratch.value);
  return scratch.value.view();
}

EncodedRow MessageEncoder::encode(std::int64_t row, MessageScratch& scratch) const {
  const Part& part = *std::prev(std::ranges::upper_bound(parts_, row, {}, &Part::first_row));
  row -= part.first_row;
  if (!scratch.decoded.empty()) scratch.decoded.clear();

  EncodedRow encoded;
  MessageFields& message = encoded.message;
  if (options_.keep_metadata) {
    message.timestamp_ms = part.metadata.timestamp_ms(row, scratch);
    part.metadata.headers(row, scratch);
  }
  const bool copied_key = encode_key(part, row, scratch, message);
  const bool copied_value = encode_value(part, row, scratch, encoded);
  if (!options_.keep_metadata) return encoded;

  for (const auto& [role, copied, bytes] : {std::tuple(Role::key, copied_key, message.key),
                                            std::tuple(Role::value, copied_value, message.value)}) {
    // Such a header describes bytes that are no longer there.
    if (!copied) {
      std::erase_if(scratch.headers, [name = schema_id_header(role)](const Header& each) {
        return each.name == name;
      });
    } else if (bytes && names_schema(*bytes, role, scratch.headers)) {
      encoded.keeps_schema_id = true;
    }
  }
  message.headers = scratch.headers;
  return encoded;
}

bool MessageEncoder::encode_key(const Part& part, std::int64_t row, MessageScratch& scratch,
                                MessageFields& message) const {
  if (part.typed_keys && part.key_texts(row, scratch.key)) {
    try {
      message.key = part.typed_keys->encode(row, scratch.key);
    } catch (const Error& error) {
      refuse(fmt("the key: {}", error.what()));
    }
    return false;
  }
  if (part.keys) {
    message.key = part.keys->at(row, scratch.key);
  } else if (options_.keep_metadata) {
    message.key = part.metadata.key(row, scratch);
  }
  return !part.keys;
}

bool MessageEncoder::encode_value(const Part& part, std::int64_t row, MessageScratch& scratch,
                                  EncodedRow& encoded) const {
  std::optional<std::string_view>& value = encoded.message.value;
  const bool is_tombstone = part.metadata.is_tombstone(row);
  if (is_tombstone && options_.keep_metadata) return true;
  value = part.metadata.value(row, scratch);
  const bool is_undecoded = value.has_value();
  if (is_undecoded && options_.keep_metadata) return true;
  if (const auto payload = part.payload(row, scratch)) {
    value = payload;
    encoded.is_stand_in = is_tombstone || is_undecoded;
    return false;
  }
  if (is_tombstone) refuse("it is a tombstone. Leave it out, or keep metadata to copy it.");
  if (!is_undecoded) value = "{}";
  return is_undecoded;
}

std::vector<std::int64_t> source_order(const arrow::Table& table) {
  const std::vector<std::string> partitions = spellings_of(table, meta::partition);
  const std::vector<std::string> offsets = spellings_of(table, meta::offset);
  if (partitions.size() != offsets.size()) return {};
  std::map<std::string_view, std::vector<std::int64_t>> rows_of;
  for (std::size_t row = 0; row < offsets.size(); ++row) {
    rows_of[partitions[row]].push_back(static_cast<std::int64_t>(row));
  }
  const auto offset_of = [&](std::int64_t row) -> std::string_view {
    return offsets[static_cast<std::size_t>(row)];
  };
  const auto rises = [&](const auto& each) {
    return std::ranges::is_sorted(each.second, offset_precedes, offset_of);
  };
  if (std::ranges::all_of(rows_of, rises)) return {};

  // Partitions take turns as they do from the table's last row up, which is exactly oldest first
  // for a read that was newest first.
  std::vector<std::int64_t> order(offsets.size());
  for (const auto& [partition, rows] : rows_of) {
    std::vector<std::int64_t> rising = rows;
    std::ranges::stable_sort(rising, offset_precedes, offset_of);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      order[order.size() - 1 - static_cast<std::size_t>(rows[rows.size() - 1 - i])] = rising[i];
    }
  }
  return order;
}

}  // namespace streammill
