#include "lake/catalog.h"

#include "base/text.h"

namespace streammill::lake {

Error table_exists(const TableName& name) {
  return {ErrorCode::commit_conflict,
          fmt("the table {} exists already. Write to it, or choose another name.",
              in_quotes(name.text()))};
}

Error table_changed(const TableName& name) {
  return {ErrorCode::commit_conflict,
          fmt("another writer changed the table {} first. Try again.", in_quotes(name.text()))};
}

}  // namespace streammill::lake
