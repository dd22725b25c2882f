#include "engine/lag_table.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>

#include <functional>

#include "base/arrow_status.h"

namespace streammill {

std::shared_ptr<arrow::Table> lag_table(const std::vector<GroupLag>& lags, const Naming& naming) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&](const char* name, const auto& cell_of) {
    using Cell = decltype(std::optional(std::invoke(cell_of, GroupLag{})));
    typename arrow::CTypeTraits<typename Cell::value_type>::BuilderType builder;
    for (const GroupLag& lag : lags) {
      const Cell cell = std::invoke(cell_of, lag);
      check(cell ? builder.Append(*cell) : builder.AppendNull());
    }
    fields.push_back(arrow::field(name, columns.emplace_back(unwrap(builder.Finish()))->type()));
  };
  const auto add_offset = [&](const char* name, std::optional<std::string> GroupLag::* offset) {
    if (naming.text_offsets) {
      add(name, offset);
      return;
    }
    add(name, [offset](const GroupLag& lag) {
      return lag.*offset ? std::optional<std::int64_t>(std::stoll(*(lag.*offset))) : std::nullopt;
    });
  };
  add("group", &GroupLag::group);
  add("state", &GroupLag::state);
  add("members", &GroupLag::members);
  if (naming.text_partitions()) {
    add("partition", [&](const GroupLag& lag) { return naming.partition_name(lag.partition); });
  } else {
    add("partition", &GroupLag::partition);
  }
  add_offset("committed_offset", &GroupLag::committed_offset);
  add_offset("end_offset", &GroupLag::end_offset);
  add("lag", &GroupLag::lag);
  return arrow::Table::Make(arrow::schema(fields), columns);
}

}  // namespace streammill
