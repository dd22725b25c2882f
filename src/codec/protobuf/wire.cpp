#include "codec/protobuf/wire.h"

#include <algorithm>

#include "base/text.h"
#include "codec/record/decoder.h"

namespace streammill::protobuf {
namespace {

std::string_view read_contents(WireReader& in, Tag tag, int depth) {
  switch (tag.wire) {
    case Wire::varint:
      in.varint();
      return {};
    case Wire::fixed64:
      return in.take(8);
    case Wire::fixed32:
      return in.take(4);
    case Wire::sized:
      return read_sized(in);
    case Wire::end_group:
      throw Malformed(fmt("group {} ends without having begun", tag.number));
    case Wire::start_group:
      break;
  }
  if (depth == record::max_value_depth) record::fail_too_deep();
  for (const std::string_view all = in.rest();;) {
    const std::size_t size = all.size() - in.left();
    const Tag inner = read_tag(in);
    if (inner.wire == Wire::end_group && inner.number == tag.number) return all.substr(0, size);
    read_contents(in, inner, depth + 1);
  }
}

}  // namespace

void fail_bad_tag(std::uint64_t bits) {
  throw Malformed(fmt("no field can have number {} and wire type {}", bits >> 3U, bits & 7U));
}

std::string_view read_contents(WireReader& in, Tag tag) { return read_contents(in, tag, 0); }

void insert_size(std::size_t start, Bytes& out) {
  const std::size_t end = out.size();
  append_varint(end - start, out);
  const auto all = out.as<char>().subspan(start);
  std::ranges::rotate(all, all.begin() + static_cast<std::ptrdiff_t>(end - start));
}

}  // namespace streammill::protobuf
