#include "server/metrics.h"

#include "base/text.h"

namespace streammill::server {
namespace {

std::string escaped(std::string_view value) {
  std::string text;
  for (const char letter : is_utf8(value) ? std::string(value) : printable(value)) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text;
}

}  // namespace

void Metrics::gauge(std::string_view name, std::string_view help, double value,
                    const Labels& labels) {
  add("gauge", name, help, value, labels);
}

void Metrics::counter(std::string_view name, std::string_view help, double value,
                      const Labels& labels) {
  add("counter", name, help, value, labels);
}

void Metrics::add(std::string_view type, std::string_view name, std::string_view help, double value,
                  const Labels& labels) {
  const std::string full = fmt("streammill_{}", name);
  std::string& family = families_[full];
  if (family.empty()) family = fmt("# HELP {0} {1}\n# TYPE {0} {2}\n", full, help, type);
  std::vector<std::string> pairs;
  for (const auto& [label, text] : labels) pairs.push_back(fmt("{}=\"{}\"", label, escaped(text)));
  family += pairs.empty() ? fmt("{} {}\n", full, value)
                          : fmt("{}{{{}}} {}\n", full, join(pairs, ","), value);
}

std::string Metrics::text() const {
  std::string text;
  for (const auto& [name, family] : families_) text += family;
  return text;
}

}  // namespace streammill::server
