#include "codec/record/encoder.h"

#include <arrow/type.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "codec/record/decoder.h"
#include "codec/record/exact.h"

namespace streammill::record {
namespace {

class RowEncoder final : public RecordEncoder {
 public:
  RowEncoder(std::unique_ptr<Cells> rows, std::function<void(const Value&, Bytes&)> append)
      : rows_(std::move(rows)), append_(std::move(append)) {}

  void encode(std::int64_t row, Bytes& out) const override {
    try {
      append_(rows_->at(row), out);
    } catch (const Misfit& misfit) {
      const std::string& path = misfit.path();
      throw Error(ErrorCode::invalid_argument,
                  fmt("{} {}", path.empty() ? "it" : "field " + in_quotes(path), misfit.what()));
    }
  }

 private:
  std::unique_ptr<Cells> rows_;
  std::function<void(const Value&, Bytes&)> append_;
};

}  // namespace

Names::Names(std::vector<std::string> names) : names_(std::move(names)) {
  for (std::size_t i = 0; i < names_.size(); ++i) indexes_.emplace(names_[i], i);
}

std::optional<std::size_t> Names::find(std::string_view name, std::size_t guess) const {
  if (guess < names_.size() && names_[guess] == name) return guess;
  const auto found = indexes_.find(name);
  return found == indexes_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::int64_t> Names::match(const Value& object) const {
  std::vector<std::int64_t> members(names_.size(), absent);
  for (std::int64_t member = 0; member < object.size; ++member) {
    const Value key = object.key(member);
    const std::string_view name = as_text(key);
    if (const auto index = find(name, static_cast<std::size_t>(member))) {
      members[*index] = member;
    } else if (!is_missing(object.item(member))) {
      throw Misfit(fmt("holds {}, which the schema lacks.{} Drop it, or add it to the schema.",
                       in_quotes(name), did_you_mean(name, names_)));
    }
  }
  return members;
}

void check_columns(const arrow::Schema& columns, const Names& fields,
                   const std::vector<std::string>& needed) {
  const Names given(columns.field_names());
  for (const std::string& name : given.all()) {
    if (fields.find(name)) continue;
    throw Error(
        ErrorCode::invalid_argument,
        fmt("the schema has no field for the column {}.{} Drop it, or add it to the schema.",
            in_quotes(name), did_you_mean(name, fields.all())));
  }
  for (const std::string& name : needed) {
    if (given.find(name)) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt("there is no column for the field {}, which the schema requires. Add one.",
                    in_quotes(name)));
  }
}

std::unique_ptr<RecordEncoder> encoder_of(std::unique_ptr<Cells> rows,
                                          std::function<void(const Value&, Bytes&)> append) {
  return std::make_unique<RowEncoder>(std::move(rows), std::move(append));
}

void check_depth(int depth) {
  // The row itself is one level, and never JSON text.
  if (depth <= max_value_depth + 1) return;
  throw Misfit(fmt("is nested deeper than the limit of {} levels. Flatten it.", max_value_depth));
}

}  // namespace streammill::record
