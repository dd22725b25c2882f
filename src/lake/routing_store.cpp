#include "lake/routing_store.h"

#include <utility>

#include "base/text.h"
#include "lake/inventory.h"
#include "lake/s3_store.h"

namespace streammill::lake {
namespace {

class RoutingStore final : public InventoriedStore {
 public:
  RoutingStore(std::shared_ptr<FileStore> local, std::shared_ptr<FileStore> s3)
      : local_(std::move(local)), s3_(std::move(s3)) {}

  void write(const std::string& location, std::string_view bytes, Call& call) override {
    store_of(location).write(location, bytes, call);
  }

  void sync(std::span<const std::string> locations, Call& call) override {
    for (FileStore* store : {local_.get(), s3_.get()}) {
      std::vector<std::string> own;
      for (const std::string& location : locations) {
        if (&store_of(location) == store) own.push_back(location);
      }
      store->sync(own, call);
    }
  }

  std::shared_ptr<arrow::Buffer> read(const std::string& location, std::optional<ByteRange> range,
                                      Call& call) override {
    return store_of(location).read(location, range, call);
  }

  void remove(const std::string& location, Call& call) override {
    store_of(location).remove(location, call);
  }

  std::vector<std::string> list(const std::string& folder, Call& call) override {
    return store_of(folder).list(folder, call);
  }

  std::vector<StoredFile> inventory(const std::string& folder, Call& call) override {
    return inventory_of(store_of(folder), folder, call);
  }

 private:
  [[nodiscard]] FileStore& store_of(const std::string& location) const {
    if (is_on_s3(location)) return *s3_;
    const std::size_t end = location.find("://");
    if (end == std::string::npos || location.starts_with('/') || location.starts_with("file:")) {
      return *local_;
    }
    // The rest of the URL may hold a password.
    throw Error(ErrorCode::unsupported_table,
                fmt("the table's files are at {}, and streammill uses only file:// and s3://. "
                    "Copy the table to one of those with another engine.",
                    in_quotes(location.substr(0, end + 3))));
  }

  std::shared_ptr<FileStore> local_;
  std::shared_ptr<FileStore> s3_;
};

}  // namespace

std::shared_ptr<FileStore> routing_store(std::shared_ptr<FileStore> local,
                                         std::shared_ptr<FileStore> s3) {
  return std::make_shared<RoutingStore>(std::move(local), std::move(s3));
}

}  // namespace streammill::lake
