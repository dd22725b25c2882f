#include <deque>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "codec/json/scanner.h"
#include "codec/record/exact.h"
#include "codec/record/value.h"

namespace streammill::record {
namespace {

using Kind = Value::Kind;

/// One parsed text. Numbers keep their digits, which no parser that we link offers.
class Document final : public Parts {
 public:
  Value read(JsonScanner& in, int depth) {
    if (depth > JsonScanner::max_depth) in.fail_expecting("less nesting");
    if (in.take('[')) return read_parts(in, Kind::list, ']', depth + 1);
    if (in.take('{')) return read_parts(in, Kind::object, '}', depth + 1);
    if (in.peek() == '"') return read_string(in);
    const bool is_nan = in.peek() == 'N';
    word_.truncate(0);
    in.copy_value(word_);
    const std::string_view word = word_.view();
    if (word == "null") return {.spelled = true, .among_reals = is_nan};
    if (word == "true" || word == "false") {
      return {.kind = Kind::boolean, .spelled = true, .number = word == "true" ? 1 : 0};
    }
    if (word.starts_with('"')) {
      constexpr double infinity = std::numeric_limits<double>::infinity();
      return {.kind = Kind::real, .spelled = true, .real = word[1] == '-' ? -infinity : infinity};
    }
    return {.kind = Kind::decimal, .spelled = true, .text = texts_.emplace_back(word)};
  }

  [[nodiscard]] Value item(std::int64_t which, std::int64_t index) const override {
    return groups_[static_cast<std::size_t>(which)].items[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] Value key(std::int64_t which, std::int64_t index) const override {
    return {.kind = Kind::text,
            .spelled = true,
            .text = groups_[static_cast<std::size_t>(which)].keys[static_cast<std::size_t>(index)]};
  }

 private:
  Value read_string(JsonScanner& in) {
    return {.kind = Kind::text, .spelled = true, .text = texts_.emplace_back(in.read_string())};
  }

  Value read_parts(JsonScanner& in, Kind kind, char closer, int depth) {
    const std::int64_t which = std::ssize(groups_);
    Group& group = groups_.emplace_back();
    while (!in.take(closer)) {
      if (!group.items.empty()) in.expect(',', "a comma");
      if (kind == Kind::object) {
        group.keys.push_back(read_string(in).text);
        in.expect(':', "a colon");
      }
      group.items.push_back(read(in, depth));
    }
    return {.kind = kind,
            .spelled = true,
            .parts = this,
            .first = which,
            .size = std::ssize(group.items)};
  }

  struct Group {
    std::vector<std::string_view> keys;
    std::vector<Value> items;
  };

  std::deque<Group> groups_;
  std::deque<std::string> texts_;
  Bytes word_ = Bytes::unlimited();
};

}  // namespace

Value parse_json(std::string_view text) {
  auto document = std::make_shared<Document>();
  JsonScanner in(text);
  try {
    Value value = document->read(in, 0);
    if (!in.at_end()) in.fail_expecting("the end");
    value.cell_json = text;
    value.owner = std::move(document);
    return value;
  } catch (const JsonSyntaxError&) {
    throw Misfit(
        fmt("holds {}, which is not JSON. Give it nested values, or JSON text that spells "
            "them.",
            in_quotes(text)));
  }
}

}  // namespace streammill::record
