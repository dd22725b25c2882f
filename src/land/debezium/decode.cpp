#include "land/debezium/decode.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/workers.h"
#include "codec/record/exact.h"
#include "codec/typed/router.h"
#include "land/debezium/collector.h"
#include "land/debezium/interpreter.h"
#include "land/row_decoder.h"
#include "land/rows.h"

namespace streammill::land::debezium {
namespace {

struct Page {
  MessageNumber first = 0;
  std::span<const Message> messages;
  PageSchemas schemas;
};

struct Collected {
  std::vector<Draft> drafts;
  Rejections rejections;
  /// The fields of the messages' own keys.
  std::vector<std::string> key;
};

std::vector<Page> pages_with_schemas(const PipelineSpec& spec, std::span<const Message> messages,
                                     Call& call) {
  Numbers numbers(messages.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<Page> pages;
  for (const std::span<const MessageNumber> run : pages_of(messages, numbers)) {
    const std::span<const Message> own = messages.subspan(run.front(), run.size());
    pages.push_back({.first = run.front(),
                     .messages = own,
                     .schemas = look_up_schemas(spec.topic, own, spec.decode, call)});
  }
  return pages;
}

Collected collect(const PipelineSpec& spec, const std::vector<std::string>& key, const Page& page,
                  const Budget& budget) {
  Interpreter interpreter(spec, key, page.messages, page.schemas, budget);
  Collector collector(spec, budget);
  Collected collected;
  for (MessageNumber row = 0; row < page.messages.size(); ++row) {
    const MessageNumber number = page.first + row;
    try {
      collector.add(number, page.messages[row], interpreter.change_at(row));
    } catch (const Unusable& fault) {
      collected.rejections[number] = fault.what();
    } catch (const record::Misfit& misfit) {
      const std::string& path = misfit.path();
      collected.rejections[number] =
          fmt("{} {}", path.empty() ? "it" : in_quotes(path), misfit.what());
    }
  }
  collected.drafts = collector.finish(page.schemas);
  if (spec.primary_key.empty()) collected.key = interpreter.first_key();
  return collected;
}

void warn_of_other_key(const std::vector<std::string>& found, Changes& changes) {
  if (found.empty() || std::ranges::is_permutation(found, changes.key)) return;
  warn(changes, fmt("The messages are keyed by {}, but the table by {}. If the source's key has "
                    "changed, rebuild the table; if not, give primary_key.",
                    printable(join(found, ", ")), printable(join(changes.key, ", "))));
}

/// The puts share one layout, so that inferred types do not depend on where pages split.
std::vector<ChangeGroup> finish(const PipelineSpec& spec, std::vector<Draft> drafts, Call& call) {
  Findings of_puts;
  Findings of_others;
  for (const Draft& draft : drafts) {
    (draft.group.action == Action::put ? of_puts : of_others).include(draft.chunk.findings);
  }
  const DecodeOptions options{.key_format = spec.decode.key_format, .naming = spec.decode.naming};
  const Layout puts(std::move(of_puts), options);
  const Layout others(std::move(of_others), options);
  OrderedTasks<ChangeGroup> finishing;
  for (Draft& draft : drafts) {
    const Layout* layout = draft.group.action == Action::put ? &puts : &others;
    finishing.submit([&draft, layout] { return std::move(draft).finish(*layout); });
  }
  std::vector<ChangeGroup> groups;
  while (!finishing.empty()) groups.push_back(finishing.take(call));
  return groups;
}

}  // namespace

void decode(const PipelineSpec& spec, std::span<const Message> messages, Changes& changes,
            Call& call) {
  const Budget budget = new_budget();
  const std::vector<Page> pages = pages_with_schemas(spec, messages, call);
  for (auto page = pages.begin(); page != pages.end() && changes.key.empty(); ++page) {
    call.check();
    changes.key = Interpreter(spec, {}, page->messages, page->schemas, budget).first_key();
  }
  OrderedTasks<Collected> collecting;
  for (const Page& page : pages) {
    collecting.submit([&] { return collect(spec, changes.key, page, budget); });
  }
  std::vector<Draft> drafts;
  while (!collecting.empty()) {
    Collected collected = collecting.take(call);
    std::ranges::move(collected.drafts, std::back_inserter(drafts));
    changes.rejections.merge(collected.rejections);
    warn_of_other_key(collected.key, changes);
  }
  changes.groups = finish(spec, std::move(drafts), call);
}

}  // namespace streammill::land::debezium
