#include "codec/json/encoder.h"

#include <arrow/array/array_dict.h>
#include <arrow/array/array_nested.h>
#include <arrow/array/array_run_end.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/ree_util.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "codec/json/forms.h"
#include "codec/json/scalar_encoders.h"
#include "schema/markers.h"
#include "schema/names.h"

namespace streammill {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;
using Encoder = std::unique_ptr<JsonEncoder>;

/// Short text that is appended over and over. A copy of a fixed size needs no call or branch.
class Literal {
 public:
  explicit Literal(std::string_view text) : size_(text.size()), padded_(text) {
    padded_.resize(std::max(size_, usual_size));
  }

  void append_to(Bytes& out) const {
    if (size_ > usual_size) {
      out.append(padded_);
    } else {
      std::memcpy(out.extend(usual_size), padded_.data(), usual_size);
      out.truncate(out.size() - usual_size + size_);
    }
  }

 private:
  static constexpr std::size_t usual_size = 32;

  std::size_t size_;
  std::string padded_;
};

class ObjectEncoder final : public JsonEncoder {
 public:
  explicit ObjectEncoder(const ArrayPointer& array) : JsonEncoder(array) {
    const auto& objects = dynamic_cast<const arrow::StructArray&>(*array);
    Bytes lead = Bytes::unlimited();
    for (int i = 0; i < objects.num_fields(); ++i) {
      const arrow::Field& field = *objects.type()->field(i);
      lead.truncate(0);
      if (i > 0) lead.push(',');
      forms::append_json_string(field.name(), lead);
      lead.push(':');
      members_.emplace_back(Literal(lead.view()), of_column(field, objects.field(i)));
    }
  }

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    out.push('{');
    for (const auto& [lead, values] : members_) {
      lead.append_to(out);
      values->append_json(row, out);
    }
    out.push('}');
  }

  std::vector<std::pair<Literal, Encoder>> members_;
};

template <class ArrayType>
class ListEncoder final : public JsonEncoder {
 public:
  explicit ListEncoder(const ArrayPointer& array)
      : JsonEncoder(array),
        lists_(dynamic_cast<const ArrayType*>(array.get())),
        items_(of_column(*array->type()->field(0), lists_->values())) {}

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    const std::int64_t begin = lists_->value_offset(row);
    const std::int64_t end = begin + lists_->value_length(row);
    out.push('[');
    for (std::int64_t item = begin; item < end; ++item) {
      if (item > begin) out.push(',');
      items_->append_json(item, out);
    }
    out.push(']');
  }

  const ArrayType* lists_;
  Encoder items_;
};

template <class ArrayType>
class MapEncoder final : public JsonEncoder {
 public:
  explicit MapEncoder(const ArrayPointer& array)
      : JsonEncoder(array), maps_(dynamic_cast<const ArrayType*>(array.get())) {
    const auto& entries = dynamic_cast<const arrow::StructArray&>(*maps_->values());
    keys_ = of_column(*entries.type()->field(0), entries.field(0));
    items_ = of_column(*entries.type()->field(1), entries.field(1));
  }

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    const std::int64_t begin = maps_->value_offset(row);
    out.push('{');
    for (std::int64_t entry = begin; entry < maps_->value_offset(row + 1); ++entry) {
      if (entry > begin) out.push(',');
      const std::size_t start = out.size();
      keys_->append_json(entry, out);
      forms::quote_as_name(start, out);
      out.push(':');
      items_->append_json(entry, out);
    }
    out.push('}');
  }

  const ArrayType* maps_;
  Encoder keys_;
  Encoder items_;
};

struct Source {
  std::size_t child = 0;
  std::int64_t row = 0;
};

/// Dictionaries, runs and unions, whose values are a child's. `Locate` turns a row into a Source.
template <class Locate>
class IndirectEncoder final : public JsonEncoder {
 public:
  IndirectEncoder(const ArrayPointer& array, std::vector<Encoder> children, Locate locate)
      : JsonEncoder(array), children_(std::move(children)), locate_(std::move(locate)) {}

 private:
  void write_json(std::int64_t row, Bytes& out) const override {
    const Source source = locate_(row);
    children_[source.child]->append_json(source.row, out);
  }
  bool write_text(std::int64_t row, Bytes& out) const override {
    const Source source = locate_(row);
    return children_[source.child]->append_text(source.row, out);
  }
  [[nodiscard]] std::optional<std::string_view> stored_bytes(std::int64_t row) const override {
    const Source source = locate_(row);
    return children_[source.child]->bytes(source.row);
  }

  std::vector<Encoder> children_;
  Locate locate_;
};

template <class FindRow>
Encoder through(const ArrayPointer& array, Encoder values, const FindRow& find_row) {
  std::vector<Encoder> children;
  children.push_back(std::move(values));
  auto locate = [find_row](std::int64_t row) { return Source{.row = find_row(row)}; };
  return std::make_unique<IndirectEncoder<decltype(locate)>>(array, std::move(children),
                                                             std::move(locate));
}

template <class Index>
Encoder through_indices(const ArrayPointer& array, Encoder values) {
  const auto* indices = array->data()->GetValues<Index>(1);
  return through(array, std::move(values),
                 [indices](std::int64_t row) { return static_cast<std::int64_t>(indices[row]); });
}

Encoder make_encoder(const ArrayPointer& array, Meaning meaning);

Encoder dictionary_encoder(const ArrayPointer& array, Meaning meaning) {
  const auto& coded = dynamic_cast<const arrow::DictionaryArray&>(*array);
  Encoder values = make_encoder(coded.dictionary(), meaning);
  // No index is negative, so width alone matters.
  switch (coded.indices()->type()->byte_width()) {
    case 1:
      return through_indices<std::uint8_t>(array, std::move(values));
    case 2:
      return through_indices<std::uint16_t>(array, std::move(values));
    case 4:
      return through_indices<std::uint32_t>(array, std::move(values));
    default:
      return through_indices<std::uint64_t>(array, std::move(values));
  }
}

Encoder run_encoder(const ArrayPointer& array, Meaning meaning) {
  const auto& runs = dynamic_cast<const arrow::RunEndEncodedArray&>(*array);
  return through(array, make_encoder(runs.values(), meaning),
                 [span = arrow::ArraySpan(*array->data())](std::int64_t row) {
                   return arrow::ree_util::FindPhysicalIndex(span, row, span.offset);
                 });
}

Encoder union_encoder(const ArrayPointer& array) {
  const auto* choices = dynamic_cast<const arrow::UnionArray*>(array.get());
  const auto* dense = dynamic_cast<const arrow::DenseUnionArray*>(array.get());
  std::vector<Encoder> children;
  children.reserve(static_cast<std::size_t>(array->num_fields()));
  for (int i = 0; i < array->num_fields(); ++i) {
    children.push_back(JsonEncoder::of_column(*array->type()->field(i), choices->field(i)));
  }
  const auto locate = [choices, dense](std::int64_t row) {
    return Source{.child = static_cast<std::size_t>(choices->child_id(row)),
                  .row = dense == nullptr ? row : dense->value_offset(row)};
  };
  return std::make_unique<IndirectEncoder<decltype(locate)>>(array, std::move(children), locate);
}

Encoder make_encoder(const ArrayPointer& array, Meaning meaning) {
  switch (array->type_id()) {
    case arrow::Type::STRUCT:
      return std::make_unique<ObjectEncoder>(array);
    case arrow::Type::LIST:
      return std::make_unique<ListEncoder<arrow::ListArray>>(array);
    case arrow::Type::LARGE_LIST:
      if (meaning == Meaning::map)
        return std::make_unique<MapEncoder<arrow::LargeListArray>>(array);
      return std::make_unique<ListEncoder<arrow::LargeListArray>>(array);
    case arrow::Type::LIST_VIEW:
      return std::make_unique<ListEncoder<arrow::ListViewArray>>(array);
    case arrow::Type::LARGE_LIST_VIEW:
      return std::make_unique<ListEncoder<arrow::LargeListViewArray>>(array);
    case arrow::Type::FIXED_SIZE_LIST:
      return std::make_unique<ListEncoder<arrow::FixedSizeListArray>>(array);
    case arrow::Type::MAP:
      return std::make_unique<MapEncoder<arrow::MapArray>>(array);
    case arrow::Type::DICTIONARY:
      return dictionary_encoder(array, meaning);
    case arrow::Type::RUN_END_ENCODED:
      return run_encoder(array, meaning);
    case arrow::Type::SPARSE_UNION:
    case arrow::Type::DENSE_UNION:
      return union_encoder(array);
    case arrow::Type::EXTENSION:
      return make_encoder(dynamic_cast<const arrow::ExtensionArray&>(*array).storage(), meaning);
    default:
      return make_scalar_encoder(array, meaning);
  }
}

bool is_list_of_pairs(const arrow::DataType& type) {
  return type.id() == arrow::Type::LARGE_LIST &&
         type.field(0)->type()->id() == arrow::Type::STRUCT &&
         type.field(0)->type()->num_fields() == 2;
}

Meaning meaning_of(const arrow::Field& field) {
  std::string extension;
  if (const auto* type = dynamic_cast<const arrow::ExtensionType*>(field.type().get())) {
    extension = type->extension_name();
  } else if (field.HasMetadata()) {
    extension = field.metadata()->Get("ARROW:extension:name").ValueOr("");
  }
  if (has_marker(field, map_marker) && is_list_of_pairs(*field.type())) return Meaning::map;
  if (has_marker(field, json_text_marker) || extension == "arrow.json") return Meaning::json_text;
  if (extension == "arrow.uuid") return Meaning::uuid;
  return extension == "arrow.bool8" ? Meaning::boolean : Meaning::itself;
}

}  // namespace

JsonEncoder::JsonEncoder(std::shared_ptr<arrow::Array> array)
    : array_(std::move(array)),
      validity_(array_->data()->MayHaveNulls() ? array_->null_bitmap_data() : nullptr),
      offset_(array_->offset()) {}

Encoder JsonEncoder::of_column(const arrow::Field& field, const ArrayPointer& column) {
  return make_encoder(column, meaning_of(field));
}

Encoder JsonEncoder::of_rows(const arrow::RecordBatch& batch) {
  return std::make_unique<ObjectEncoder>(std::make_shared<arrow::StructArray>(
      arrow::struct_(batch.schema()->fields()), batch.num_rows(), batch.columns()));
}

bool JsonEncoder::write_text(std::int64_t row, Bytes& out) const {
  write_json(row, out);
  return true;
}

std::optional<std::string_view> JsonEncoder::stored_bytes(std::int64_t /*row*/) const {
  return std::nullopt;
}

bool holds_json_text(const arrow::Field& field) { return meaning_of(field) == Meaning::json_text; }

std::shared_ptr<arrow::Field> json_text_field(const std::string& name,
                                              const std::shared_ptr<arrow::DataType>& type) {
  return arrow::field(name, type, true,
                      arrow::key_value_metadata({std::string(json_text_marker)}, {"true"}));
}

}  // namespace streammill
