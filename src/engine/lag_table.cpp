#include "engine/lag_table.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>

#include "base/arrow_status.h"

namespace streammill {

std::shared_ptr<arrow::Table> lag_table(const std::vector<GroupLag>& lags) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&]<class Value>(const char* name, Value GroupLag::* member) {
    typename arrow::CTypeTraits<Value>::BuilderType builder;
    for (const GroupLag& lag : lags) check(builder.Append(lag.*member));
    fields.push_back(arrow::field(name, columns.emplace_back(unwrap(builder.Finish()))->type()));
  };
  add("group", &GroupLag::group);
  add("state", &GroupLag::state);
  add("members", &GroupLag::members);
  add("partition", &GroupLag::partition);
  add("committed_offset", &GroupLag::committed_offset);
  add("end_offset", &GroupLag::end_offset);
  add("lag", &GroupLag::lag);
  return arrow::Table::Make(arrow::schema(fields), columns);
}

}  // namespace streammill
