#include "codec/json/decimal_text.h"

#include <algorithm>

#include "codec/json/forms.h"
#include "schema/declared.h"

namespace streammill::json {
namespace {

class Quoter {
 public:
  Quoter(std::string_view text, Bytes& out) : text_(text), scanner_(text), out_(&out) {}

  void copy(const Shape& shape) {
    const char first = scanner_.peek();
    if (!shape.children.empty() && first == (shape.kind == Kind::list ? '[' : '{')) {
      copy_parts(shape);
      return;
    }
    const bool quotes = is_decimal(shape) && (first == '-' || (first >= '0' && first <= '9'));
    if (quotes) out_->push('"');
    out_->append(take_spelled(scanner_, text_, *out_));
    if (quotes) out_->push('"');
  }

 private:
  void copy_member(const Shape& object) {
    const std::string key = scanner_.read_string();
    scanner_.expect(':', "a colon");
    forms::append_json_string(key, *out_);
    out_->push(':');
    // A map has no names and one child.
    const auto index =
        static_cast<std::size_t>(std::ranges::find(object.names, key) - object.names.begin());
    if (index < object.children.size()) {
      copy(object.children[index]);
    } else {
      copy(Shape());
    }
  }

  void copy_parts(const Shape& shape) {
    const bool is_list = shape.kind == Kind::list;
    const char last = is_list ? ']' : '}';
    out_->push(scanner_.peek());
    scanner_.take(scanner_.peek());
    while (!scanner_.take(last)) {
      if (scanner_.take(',')) out_->push(',');
      if (is_list) {
        copy(shape.children.front());
      } else {
        copy_member(shape);
      }
    }
    out_->push(last);
  }

  std::string_view text_;
  JsonScanner scanner_;
  Bytes* out_;
};

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view take_spelled(JsonScanner& scanner, std::string_view text, Bytes& scratch) {
  scanner.peek();
  const std::size_t start = scanner.position();
  const std::size_t kept = scratch.size();
  // Its copy would have null for NaN.
  scanner.copy_value(scratch);
  scratch.truncate(kept);
  return text.substr(start, scanner.position() - start);
}

std::string_view with_decimals_quoted(std::string_view text, const Shape& shape, Bytes& out) {
  out.truncate(0);
  Quoter(without_byte_order_mark(text), out).copy(shape);
  return out.view();
}

}  // namespace streammill::json
