#include "lake/fitting/columns.h"

#include <arrow/array/array_nested.h>
#include <arrow/util/bitmap_ops.h>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/builders.h"

namespace streammill::lake::fitting {
namespace {

using arrow::Type;

template <class Visit>
auto visit_lists(const arrow::Array& lists, const Visit& visit) {
  switch (lists.type_id()) {
    case Type::LARGE_LIST:
      return visit(static_cast<const arrow::LargeListArray&>(lists));
    case Type::LIST_VIEW:
      return visit(static_cast<const arrow::ListViewArray&>(lists));
    case Type::LARGE_LIST_VIEW:
      return visit(static_cast<const arrow::LargeListViewArray&>(lists));
    case Type::FIXED_SIZE_LIST:
      return visit(static_cast<const arrow::FixedSizeListArray&>(lists));
    default:
      return visit(static_cast<const arrow::ListArray&>(lists));
  }
}

}  // namespace

Column member_of(const Column& structs, int index) {
  const auto& array = static_cast<const arrow::StructArray&>(*structs.values);
  const FieldPointer& field = structs.field->type()->field(index);
  const bool is_ready = array.null_count() == 0 || field->type()->id() == Type::NA;
  return {field, is_ready ? array.field(index) : unwrap(array.GetFlattenedField(index))};
}

bool is_list(const arrow::DataType& type) {
  return type.id() != Type::MAP &&
         (arrow::is_list_like(type.id()) || arrow::is_list_view(type.id()));
}

Column items_of(const Column& lists) {
  return {lists.field->type()->field(0),
          visit_lists(*lists.values, [](const auto& all) { return unwrap(all.Flatten()); })};
}

std::shared_ptr<arrow::Buffer> item_offsets(const arrow::Array& lists, std::int64_t item_count) {
  const auto* usual = dynamic_cast<const arrow::ListArray*>(&lists);
  if (usual != nullptr && lists.length() > 0 && usual->value_offset(lists.length()) == item_count) {
    constexpr std::int64_t width = sizeof(std::int32_t);
    return arrow::SliceBuffer(usual->value_offsets(), lists.offset() * width,
                              (lists.length() + 1) * width);
  }
  require_small(static_cast<std::size_t>(item_count), *lists.type()->field(0));
  return visit_lists(lists, [](const auto& all) {
    Offsets ends(Bytes::unlimited().budget());
    std::size_t end = 0;
    for (std::int64_t row = 0; row < all.length(); ++row) {
      if (all.IsValid(row)) end += static_cast<std::size_t>(all.value_length(row));
      ends.push(end);
    }
    return ends.finish(ends.length());
  });
}

std::shared_ptr<arrow::Buffer> validity_of(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  if (array.offset() == 0) return array.null_bitmap();
  return unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(),
                                            array.offset(), array.length()));
}

void require_small(std::size_t size, const arrow::Field& field) {
  if (size <= INT32_MAX) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt("the values of {} pass 2 GiB in one batch of rows. Write fewer rows at a time.",
                  in_quotes(field.name())));
}

}  // namespace streammill::lake::fitting
