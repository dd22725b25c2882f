#include "codec/typed/caveats.h"

#include <arrow/type.h>

#include <set>

#include "base/text.h"
#include "codec/chunk.h"
#include "codec/record/digits.h"

namespace streammill {
namespace {

struct Search {
  void look_at(const arrow::Field& field, const Extent& extent) {
    const arrow::DataType& type = *field.type();
    const bool is_time = type.id() == arrow::Type::TIMESTAMP || type.id() == arrow::Type::DURATION;
    if (clamps_times && is_time && extent.bits == 64) clamped.insert(in_quotes(top));
    if (record::holds_decimal_digits(field) && query != nullptr && query->names(top)) {
      digits.insert(in_quotes(top));
    }
    for (std::size_t i = 0; i < type.fields().size(); ++i)
      look_at(*type.fields()[i], extent.child(i));
  }

  const QueryNames* query = nullptr;
  bool clamps_times = false;
  std::string top;
  std::set<std::string> clamped;
  std::set<std::string> digits;
};

std::string listed(const std::set<std::string>& names) {
  return join(std::vector(names.begin(), names.end()), ", ");
}

}  // namespace

std::vector<std::string> schema_caveats(const Findings& findings, const DecodeOptions& options) {
  Search search{.query = options.query ? &*options.query : nullptr};
  for (const SchemaFindings& found : findings.schemas) {
    if (!found.schema->codec) continue;
    search.clamps_times = found.schema->format == Format::protobuf;
    const arrow::FieldVector& fields = found.schema->codec->fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      search.top = fields[i]->name();
      search.look_at(*fields[i], found.extent.child(i));
    }
  }
  std::vector<std::string> caveats;
  if (!search.clamped.empty()) {
    caveats.push_back(fmt(
        "Nanoseconds span 292 years either way, so times beyond that in {}, such as the years 1 "
        "and 9999, are given as the column's least or greatest. To copy them, use format 'bytes'.",
        listed(search.clamped)));
  }
  if (!search.digits.empty()) {
    caveats.push_back(
        fmt("Decimals in {} are strings, so they are compared and sorted as text unless they are "
            "cast.",
            listed(search.digits)));
  }
  return caveats;
}

}  // namespace streammill
