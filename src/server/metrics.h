#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace streammill::server {

/// One scrape, in Prometheus's text format. Names get the prefix "streammill_".
class Metrics {
 public:
  using Labels = std::vector<std::pair<std::string, std::string>>;

  void gauge(std::string_view name, std::string_view help, double value, const Labels& labels = {});
  /// `name` ends in "_total".
  void counter(std::string_view name, std::string_view help, double value,
               const Labels& labels = {});

  [[nodiscard]] std::string text() const;

 private:
  void add(std::string_view type, std::string_view name, std::string_view help, double value,
           const Labels& labels);

  /// The format wants each name's samples together.
  std::map<std::string, std::string> families_;
};

}  // namespace streammill::server
