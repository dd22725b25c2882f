#include "lake/inventory.h"

#include "base/text.h"

namespace streammill::lake {

std::vector<StoredFile> inventory_of(FileStore& files, const std::string& folder, Call& call) {
  if (auto* store = dynamic_cast<InventoriedStore*>(&files)) return store->inventory(folder, call);
  throw Error(ErrorCode::unsupported_table,
              fmt("the store of {} does not tell the age of its files.", in_quotes(folder)));
}

}  // namespace streammill::lake
