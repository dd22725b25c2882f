#include "land/simulation/world.h"

#include <utility>

namespace streammill::land::simulation {
namespace {

using lake::MetadataPointer;
using lake::TableName;

class Store final : public lake::FileStore {
 public:
  explicit Store(Process& process) : process_(&process), real_(process.world().shared.files) {}

  void write(const std::string& location, std::string_view bytes, Call& call) override {
    process_->step("write", ErrorCode::storage);
    real_->write(location, bytes, call);
  }
  void sync(std::span<const std::string> locations, Call& call) override {
    process_->step("sync", ErrorCode::storage);
    real_->sync(locations, call);
  }
  std::shared_ptr<arrow::Buffer> read(const std::string& location,
                                      std::optional<lake::ByteRange> range, Call& call) override {
    process_->step("read", ErrorCode::storage);
    return real_->read(location, range, call);
  }
  void remove(const std::string& location, Call& call) override {
    process_->step("remove", ErrorCode::storage);
    real_->remove(location, call);
  }
  std::vector<std::string> list(const std::string& folder, Call& call) override {
    process_->step("list", ErrorCode::storage);
    return real_->list(folder, call);
  }

 private:
  Process* process_;
  std::shared_ptr<lake::FileStore> real_;
};

class Pointers final : public lake::Pointers {
 public:
  explicit Pointers(Process& process)
      : process_(&process), real_(process.world().shared.pointers) {}

  std::vector<TableName> names(Call& call) override { return real_->names(call); }
  bool remove(const TableName& name, Call& call) override { return real_->remove(name, call); }

  std::optional<std::string> get(const TableName& name, Call& call) override {
    process_->step("load", ErrorCode::storage);
    return real_->get(name, call);
  }

  bool compare_and_swap(const TableName& name, const std::optional<std::string>& from,
                        const std::string& to, Call& /*call*/) override {
    const auto apply = [real = real_, name, from, to] {
      Call call;
      return real->compare_and_swap(name, from, to, call);
    };
    const Fault fault = process_->step("swap", ErrorCode::storage);
    if (fault == Fault::none) {
      const bool swapped = apply();
      process_->step("swapped", ErrorCode::commit_unknown);
      return swapped;
    }
    if (fault == Fault::reply_lost) apply();
    if (fault == Fault::request_delayed) process_->world().delayed.emplace_back(apply);
    throw Error(ErrorCode::commit_unknown, "the catalog gave no answer.");
  }

 private:
  Process* process_;
  std::shared_ptr<lake::Pointers> real_;
};

/// Hides other processes' checkpoints, which leaves the fence nothing to go by.
class Unfenced final : public lake::Catalog {
 public:
  explicit Unfenced(std::shared_ptr<Catalog> real) : real_(std::move(real)) {}

  std::vector<TableName> tables(Call& call) override { return real_->tables(call); }
  bool drop(const TableName& name, Call& call) override { return real_->drop(name, call); }
  MetadataPointer create(const TableName& name, const lake::Definition& definition,
                         Call& call) override {
    return real_->create(name, definition, call);
  }

  MetadataPointer load(const TableName& name, const MetadataPointer& known, Call& call) override {
    MetadataPointer now = real_->load(name, known, call);
    if (!now || !known) return now;
    auto shown = std::make_shared<lake::Metadata>(*now);
    for (const auto& [property, value] : known->properties) {
      if (property.starts_with(lake::property::checkpoint_prefix)) {
        shown->properties[property] = value;
      }
    }
    return shown;
  }

  MetadataPointer commit(const TableName& name, const lake::Metadata& base,
                         const lake::Update& update, Call& call) override {
    return real_->commit(name, base, update, call);
  }

 private:
  std::shared_ptr<Catalog> real_;
};

}  // namespace

void World::cut_power() {
  ++boot;
  Call call;
  const bool leaves_stumps = below(2) == 0;
  for (const std::string& location : shared.files->unsynced()) {
    shared.files->remove(location, call);
    if (leaves_stumps) shared.files->write(location, "", call);
  }
}

void World::deliver_delayed() {
  for (const auto& request : std::exchange(delayed, {})) request();
}

Process::Process(World& world, bool is_fenced) : world_(&world), boot_(world.boot) {
  lake_.files = std::make_shared<Store>(*this);
  lake_.clock = world.shared.clock;
  lake_.catalog =
      pointer_catalog(std::make_shared<Pointers>(*this), "memory://lake", lake_.files, lake_.clock);
  if (!is_fenced) lake_.catalog = std::make_shared<Unfenced>(lake_.catalog);
  broker_ = broker_of(*this);
}

Fault Process::step(std::string_view name, ErrorCode outage) {
  if (is_dead()) throw Crash();
  world_->trace.push_back(name);
  const Fault fault = world_->fault_at ? world_->fault_at(name) : Fault::none;
  if (fault == Fault::crash) kill();
  if (fault == Fault::power_cut) world_->cut_power();
  if (is_dead()) throw Crash();
  if (fault == Fault::outage) throw Error(outage, "it is down.");
  return fault;
}

}  // namespace streammill::land::simulation
