#include "codec/registry/registry.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/text.h"

namespace streammill {

PageSchemas Registry::look_up(const std::map<SchemaId, std::size_t>& uses, const std::string& topic,
                              Call& call) {
  Answers& answers = answers_.get();
  const auto now = std::chrono::steady_clock::now();
  if (const std::scoped_lock lock(answers.mutex); now - answers.unknown_since > unknown_for) {
    std::erase_if(answers.by_id, [](const auto& each) { return !each.second.schema; });
    answers.unknown_by_topic.clear();
    answers.unknown_since = now;
  }
  // The likeliest first, while there is allowance: the most used, and then the lowest.
  using Use = std::pair<SchemaId, std::size_t>;
  std::vector<Use> ordered(uses.begin(), uses.end());
  std::ranges::stable_sort(ordered, {}, [](const Use& use) {
    return std::tuple(SIZE_MAX - use.second, use.first.kind, use.first.number());
  });
  PageSchemas found;
  for (const auto& [id, count] : ordered) {
    if (auto known = answer(id, topic, count > 1 ? most_unknown_repeated : most_unknown, call)) {
      found.emplace(id, std::move(*known));
    }
  }
  return found;
}

void Registry::forget_if_unknown(const SchemaId& id) {
  Answers& answers = answers_.get();
  const std::scoped_lock lock(answers.mutex);
  const auto known = answers.by_id.find(id);
  if (known != answers.by_id.end() && !known->second.schema) answers.by_id.erase(known);
}

std::shared_ptr<const CompiledSchema> Registry::schema(const SchemaId& id, Call& call) {
  forget_if_unknown(id);
  const RegisteredSchema found = *answer(id, "", SIZE_MAX, call);
  if (!found.schema) throw Error(ErrorCode::invalid_schema, found.problem + ".");
  return found.schema;
}

std::optional<RegisteredSchema> Registry::answer(const SchemaId& id, const std::string& topic,
                                                 std::size_t allowance, Call& call) {
  Answers& answers = answers_.get();
  std::unique_lock lock(answers.mutex);
  while (answers.being_fetched.contains(id)) {
    answers.arrived.wait_for(lock, Call::wait_slice);
    lock.unlock();
    call.check();
    if (call.expired()) {
      throw Error(ErrorCode::registry,
                  "the timeout passed with no answer from the schema registry. "
                  "Check that it is running, or raise the timeout.");
    }
    lock.lock();
  }
  if (const auto known = answers.by_id.find(id); known != answers.by_id.end()) return known->second;
  if (answers.unknown_by_topic[topic] >= allowance) return std::nullopt;
  answers.being_fetched.insert(id);
  lock.unlock();

  const auto end_fetch = [&] {
    lock.lock();
    answers.being_fetched.erase(id);
    answers.arrived.notify_all();
  };
  RegisteredSchema fetched;
  try {
    call.check();
    fetched = fetch(id, call);
  } catch (...) {
    end_fetch();
    throw;
  }
  end_fetch();
  if (!fetched.schema) ++answers.unknown_by_topic[topic];
  return answers.by_id[id] = std::move(fetched);
}

RegisteredSchema Registry::fetch(const SchemaId& id, Call& call) const {
  try {
    std::optional<SchemaSource> source = store_for(id.kind)->fetch(id, call);
    if (!source) return {.problem = fmt("the registry has no schema {}", id.text())};
    source->label = "schema " + id.text();
    return {.schema = std::make_shared<CompiledSchema>(std::move(*source))};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_schema) throw;
    std::string problem =
        fmt("the registry's schema {} cannot be used: {}", id.text(), error.what());
    if (problem.ends_with('.')) problem.pop_back();
    return {.problem = std::move(problem)};
  }
}

}  // namespace streammill
