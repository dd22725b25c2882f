#include "lake/s3_xml.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"

namespace streammill::lake {
namespace {

void append_entity(std::string& text, std::string_view name) {
  static const std::map<std::string_view, char> named{
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  if (const auto found = named.find(name); found != named.end()) {
    text += found->second;
  } else if (name.starts_with('#')) {
    const bool is_hex = name.starts_with("#x");
    name.remove_prefix(is_hex ? 2 : 1);
    std::uint32_t value = 0;
    std::from_chars(name.begin(), name.end(), value, is_hex ? 16 : 10);
    append_utf8(text, std::min<char32_t>(value, 0x10FFFF));
  }
}

std::string unescaped(std::string_view xml) {
  std::string text;
  while (!xml.empty()) {
    const std::size_t begin = xml.find('&');
    const std::size_t end = xml.find(';', begin);
    if (end == std::string_view::npos) break;
    text += xml.substr(0, begin);
    append_entity(text, xml.substr(begin + 1, end - begin - 1));
    xml.remove_prefix(end + 1);
  }
  return text.append(xml);
}

/// The far future if a server gives no time that we can read, so that the file never seems old.
TimePoint time_written(std::string_view entry) {
  try {
    return parse_time(xml_element(entry, "LastModified"), TimePoint::max());
  } catch (const Error&) {
    return TimePoint::max();
  }
}

}  // namespace

std::string xml_element(std::string_view xml, std::string_view name) {
  const std::string opening = fmt("<{}>", name);
  const std::size_t at = xml.find(opening);
  if (at == std::string_view::npos) return "";
  xml.remove_prefix(at + opening.size());
  return unescaped(xml.substr(0, xml.find('<')));
}

void add_listed_files(std::string_view page, const std::string& root,
                      std::vector<StoredFile>& files) {
  constexpr std::string_view opening = "<Contents>";
  for (std::size_t at = page.find(opening); at != std::string_view::npos; at = page.find(opening)) {
    page.remove_prefix(at + opening.size());
    const std::string_view entry = page.substr(0, page.find("</Contents>"));
    StoredFile file{.location = root + xml_element(entry, "Key"), .written = time_written(entry)};
    const std::string size = xml_element(entry, "Size");
    std::from_chars(size.data(), std::to_address(size.end()), file.bytes);
    if (!file.location.ends_with('/')) files.push_back(std::move(file));
  }
}

}  // namespace streammill::lake
