#include "lake/fitting/members.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <vector>

#include "base/text.h"
#include "base/text_file.h"

namespace streammill::lake::fitting {

std::string_view source_name(const arrow::Field& field) {
  const int index = field.metadata() ? field.metadata()->FindKey(source_name_key) : -1;
  return index < 0 ? field.name() : field.metadata()->value(index);
}

FieldPointer with_source_name(const FieldPointer& field, const std::string& name) {
  return field->WithMergedMetadata(
      arrow::key_value_metadata({std::string(source_name_key)}, {name}));
}

Members::Members(const arrow::FieldVector& fields) : fields_(&fields) {
  for (std::size_t i = 0; i < fields.size(); ++i) places_.emplace(source_name(*fields[i]), i);
}

std::optional<std::size_t> Members::find(std::string_view name) const {
  const auto found = places_.find(name);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> Members::find(const arrow::Field& data) const {
  const auto itself = find(source_name(data));
  return itself && (*fields_)[*itself]->name() == data.name() ? itself : find(data.name());
}

std::string folded(std::string_view name) {
  static auto* const unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr || !is_utf8(name)) return lower_case(name);
  std::string result;
  while (!name.empty()) {
    const CodePoint point = first_code_point(name);
    append_utf8(result, towlower_l(point.value, unicode));
    name.remove_prefix(point.size);
  }
  return result;
}

Paths::Paths(const Schema& schema, const std::vector<PartitionSpec>& specs) {
  take("", schema.columns->fields());
  for (const PartitionSpec& spec : specs) {
    for (const PartitionField& field : spec.fields) taken_.insert(folded(field.name));
  }
}

void Paths::take(const std::string& prefix, const arrow::FieldVector& fields) {
  for (const FieldPointer& field : fields) {
    taken_.insert(folded(prefix + field->name()));
    take(prefix + field->name() + ".", nested_fields(*field->type()));
  }
}

bool Paths::try_take(const std::string& path, const arrow::DataType& type) {
  std::vector<std::string> wanted{folded(path)};
  // A struct's members can give way, but the parts of a list or a map have fixed names.
  if (type.id() != arrow::Type::STRUCT) {
    for (const auto& part : nested_fields(type))
      wanted.push_back(folded(path + "." + part->name()));
  }
  if (std::ranges::any_of(wanted, [&](const auto& each) { return taken_.contains(each); })) {
    return false;
  }
  taken_.insert(wanted.begin(), wanted.end());
  return true;
}

void Paths::claim(const std::string& prefix, arrow::FieldVector& added) {
  // Names that need no change go first, so that a suffix never takes one of them.
  std::vector<FieldPointer*> colliding;
  for (FieldPointer& field : added) {
    if (field->name().empty() || !try_take(prefix + field->name(), *field->type())) {
      colliding.push_back(&field);
    }
  }
  for (FieldPointer* field : colliding) {
    const std::string given = (*field)->name();
    int suffix = 1;
    while (!try_take(fmt("{}{}_{}", prefix, given, suffix), *(*field)->type())) ++suffix;
    *field = with_source_name((*field)->WithName(fmt("{}_{}", given, suffix)), given);
  }
}

FieldPointer with_parts(const FieldPointer& field, const arrow::FieldVector& children) {
  if (children == nested_fields(*field->type())) return field;
  return field->WithType(with_nested_fields(*field->type(), children));
}

}  // namespace streammill::lake::fitting
