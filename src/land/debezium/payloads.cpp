#include "land/debezium/payloads.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

#include "base/text.h"
#include "codec/avro/avro_codec.h"
#include "codec/json/parser.h"
#include "codec/json/scanner.h"
#include "codec/record/exact.h"
#include "codec/typed/part.h"
#include "codec/typed/router.h"

namespace streammill::land::debezium {
namespace {

std::string about_schema(const record::Misfit& misfit) {
  const std::string& path = misfit.path();
  return fmt("{} {}", path.empty() ? "its schema" : fmt("in its schema, {}", in_quotes(path)),
             misfit.what());
}

bool takes_name(JsonScanner& in, std::string_view name) {
  return in.peek() == '"' && in.read_string() == name && in.take(':');
}

/// All before the payload, and the schema within that, if `text` begins as converters have it.
std::optional<std::pair<std::string_view, std::string_view>> wrapping_of(std::string_view text) {
  try {
    JsonScanner in(text);
    if (!in.take('{') || !takes_name(in, "schema") || in.peek() != '{') return std::nullopt;
    const std::size_t begin = in.position();
    Bytes ignored = Bytes::unlimited();
    in.copy_value(ignored);
    const std::string_view schema = text.substr(begin, in.position() - begin);
    if (!in.take(',') || !takes_name(in, "payload")) return std::nullopt;
    return std::pair(text.substr(0, in.position()), schema);
  } catch (const JsonSyntaxError&) {
    return std::nullopt;
  }
}

std::unique_ptr<record::Cells> cells_of(const Part& part) {
  const RecordCodec& codec = *part.schema()->codec;
  if (!codec.is_record()) {
    return record::Cells::of_column(*codec.fields().front(),
                                    arrow::MakeArray(part.columns.front()));
  }
  return record::Cells::of_rows(*arrow::RecordBatch::Make(
      arrow::schema(codec.fields()), static_cast<std::int64_t>(part.length()), part.columns));
}

}  // namespace

std::optional<Datum> Unwrapper::read(std::string_view text) {
  if (auto datum = read_after_schema(text)) return datum;
  const std::optional<Value> whole = try_json(text);
  if (!whole) return std::nullopt;
  const auto schema = whole->size == 2 ? find_member(*whole, "schema") : std::nullopt;
  auto payload = schema ? find_member(*whole, "payload") : std::nullopt;
  if (!payload || !(is_null(*schema) || is_object(*schema))) return Datum{.value = *whole};
  payload->owner = whole->owner;
  return Datum{.value = *payload,
               .type = is_null(*schema) ? nullptr : &compile(json_of(*schema), *schema)};
}

std::optional<Datum> Unwrapper::read_after_schema(std::string_view text) {
  if (type_ == nullptr || !text.starts_with(prefix_)) {
    const auto wrapping = wrapping_of(text);
    if (!wrapping) return std::nullopt;
    const auto& [prefix, schema_text] = *wrapping;
    if (!types_.contains(prefix)) {
      const std::optional<Value> schema = try_json(schema_text);
      if (!schema) return std::nullopt;
      compile(std::string(prefix), *schema);
    }
    const auto known = types_.find(prefix);
    prefix_ = known->first;
    type_ = &known->second;
  }
  const std::string_view rest = trim(text.substr(prefix_.size()));
  auto payload = rest.ends_with('}') ? try_json(rest.substr(0, rest.size() - 1)) : std::nullopt;
  if (!payload) return std::nullopt;
  return Datum{.value = std::move(*payload), .type = type_};
}

const ConnectType& Unwrapper::compile(std::string text, const Value& schema) {
  if (const auto known = types_.find(text); known != types_.end()) return known->second;
  try {
    return types_.emplace(std::move(text), ConnectType::from_json(schema)).first->second;
  } catch (const record::Misfit& misfit) {
    throw Unusable(about_schema(misfit));
  }
}

Payloads::Payloads(std::span<const Message> messages, Role role, const DecodeOptions& options,
                   const PageSchemas& schemas, const Budget& budget)
    : messages_(messages), role_(role), routed_(messages.size()) {
  if (Router::is_needed(options, role)) route(options, schemas, budget);
}

void Payloads::route(const DecodeOptions& options, const PageSchemas& schemas,
                     const Budget& budget) {
  json::Parser parser;
  std::map<const PayloadSchema*, Part> parts;
  std::size_t row = 0;
  const Router::Decode decode = [&](const auto& schema,
                                    std::string_view payload) -> std::optional<std::string> {
    if (schema->json) {
      routed_[row] = Unframed{std::string(payload)};
      return std::nullopt;
    }
    if (schema->format != Format::avro) {
      return "it is in Protobuf, but Debezium's changes are read only from JSON and Avro";
    }
    return parts.try_emplace(schema.get(), schema, false, nullptr, budget)
        .first->second.set(row, payload, parser);
  };
  for (Router router(options, role_, schemas, budget); row < messages_.size(); ++row) {
    const auto bytes = bytes_of(row);
    if (!bytes) continue;
    const Router::Outcome outcome = router.route(messages_[row], *bytes, decode);
    if (outcome.kind == Router::Outcome::Kind::failed) routed_[row] = Fault{outcome.reason};
  }
  for (auto& [schema, part] : parts) {
    part.finish(messages_.size());
    AvroRows& rows = avro_[schema] = {.schema = part.schema(), .cells = cells_of(part)};
    try {
      rows.type = ConnectType::from_avro(*avro_type_of(*schema->codec));
      std::int64_t place = 0;
      for (const std::uint32_t each : part.rows()) {
        routed_[each] = InAvro{.rows = &rows, .place = place++};
      }
    } catch (const record::Misfit& misfit) {
      for (const std::uint32_t each : part.rows()) routed_[each] = Fault{about_schema(misfit)};
    }
  }
}

std::optional<std::string_view> Payloads::bytes_of(std::size_t row) const {
  return role_ == Role::key ? messages_[row].key() : messages_[row].value();
}

void Payloads::check(std::size_t row) const {
  if (const auto* fault = std::get_if<Fault>(&routed_[row])) {
    throw Unusable(role_ == Role::key ? "the key: " + fault->reason : fault->reason);
  }
}

Datum Payloads::at(std::size_t row) {
  check(row);
  if (const auto* avro = std::get_if<InAvro>(&routed_[row])) {
    return {.value = avro->rows->cells->at(avro->place), .type = &avro->rows->type};
  }
  const auto* unframed = std::get_if<Unframed>(&routed_[row]);
  const auto bytes =
      unframed != nullptr ? std::optional<std::string_view>(unframed->json) : bytes_of(row);
  if (!bytes) return {};
  const bool is_key = role_ == Role::key;
  const std::optional<Datum> datum = unwrapper_.read(*bytes);
  // A key such as 42 may be for a column of text, so the table decides.
  const bool is_bare_number = datum && datum->type == nullptr &&
                              datum->value.kind == Value::Kind::decimal && unframed == nullptr;
  if (datum && !(is_key && is_bare_number)) return *datum;
  if (const auto frame = frame_of(messages_[row], role_, *bytes); frame && frame->id.is_likely()) {
    throw Unusable(fmt("{} has schema {} of a registry that the profile does not name",
                       is_key ? "its key" : "it", frame->id.text()));
  }
  if (!is_key) throw Unusable(bytes->empty() ? "the value is empty" : "not JSON, or cut short");
  if (!is_utf8(*bytes)) throw Unusable("its key is neither JSON nor text");
  return {.value = {.kind = Value::Kind::text, .spelled = true, .text = *bytes}};
}

}  // namespace streammill::land::debezium
