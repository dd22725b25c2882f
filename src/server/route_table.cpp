#include "server/route_table.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"

namespace streammill::server {
namespace {

bool is_parameter(const std::string& segment) { return segment.starts_with('{'); }

std::string name_in(const std::string& segment) { return segment.substr(1, segment.size() - 2); }

Schema schema_of(std::string_view parameter) {
  return parameter == "id" || parameter == "number" ? Schema::integer() : Schema::text();
}

std::string decoded(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%' && !hex_byte(text.substr(at + 1))) {
      throw Error(ErrorCode::invalid_argument,
                  "the address has a % without two hexadecimal digits. Write a % as %25.");
    }
  }
  return percent_decoded(text);
}

bool fits(const std::string& segment, const std::string& given) {
  return is_parameter(segment) ? !given.empty() : segment == given;
}

}  // namespace

Schema::Fields path_parameters(const Route& route) {
  Schema::Fields fields;
  for (const std::string& segment : split(route.path, '/')) {
    if (is_parameter(segment)) fields.emplace_back(name_in(segment), schema_of(name_in(segment)));
  }
  return fields;
}

RouteTable::RouteTable(const std::vector<Route>& routes) {
  std::set<std::string> taken;
  for (const Route& route : routes) {
    entries_.push_back({&route, split(route.path, '/')});
    std::string form(name_of(route.method));
    for (const std::string& each : entries_.back().segments) {
      form += is_parameter(each) ? "/{}" : "/" + each;
    }
    if (!taken.insert(route.id).second || !taken.insert(form).second) {
      throw Error(ErrorCode::internal, fmt("the route {} is declared twice.", route.id));
    }
  }
  std::ranges::stable_sort(entries_, [](const Entry& left, const Entry& right) {
    return std::ranges::lexicographical_compare(left.segments, right.segments, {}, is_parameter,
                                                is_parameter);
  });
}

RouteTable::Match RouteTable::find(std::string_view method, std::string_view target) const {
  const std::string_view path = target.substr(0, target.find('?'));
  // Decoded after the split, so that a name may hold a %2F.
  std::vector<std::string> given = split(path, '/');
  for (std::string& segment : given) segment = decoded(segment);

  std::vector<std::string> allowed;
  for (const auto& [route, segments] : entries_) {
    if (!std::ranges::equal(segments, given, fits)) continue;
    if (name_of(route->method) != (method == "HEAD" ? "GET" : method)) {
      allowed.emplace_back(name_of(route->method));
      continue;
    }
    Match match{.route = route};
    if (path.size() < target.size()) match.query = target.substr(path.size() + 1);
    for (std::size_t index = 0; index < segments.size(); ++index) {
      if (is_parameter(segments[index])) {
        match.path.emplace_back(name_in(segments[index]), given[index]);
      }
    }
    return match;
  }
  if (allowed.empty()) {
    throw Refusal(Status::not_found, "no_route",
                  fmt("nothing is at {}. /api/openapi.json lists the routes.", in_quotes(path)));
  }
  throw Refusal(Status::method_not_allowed, "method_not_allowed",
                fmt("{} takes only {}.", in_quotes(path), join(allowed, ", ")),
                {{"allow", join(allowed, ", ")}});
}

Json RouteTable::Match::parameters() const {
  Json values = Json::object();
  for (std::string pair : split(query, '&')) {
    if (pair.empty()) continue;
    std::ranges::replace(pair, '+', ' ');
    const std::size_t mark = std::min(pair.find('='), pair.size());
    const std::string name = decoded(pair.substr(0, mark));
    if (values.contains(name)) {
      throw Error(ErrorCode::invalid_argument,
                  fmt("the query string has {} twice. Keep one.", in_quotes(name)));
    }
    const std::string text = decoded(pair.substr(std::min(mark + 1, pair.size())));
    const auto field = std::ranges::find(route->query, name, &Schema::Fields::value_type::first);
    values[name] = field == route->query.end() ? Json(text) : field->second.read(text, name);
  }
  Schema::object(route->query).check(values, "the query string");
  for (const auto& [name, text] : path) values[name] = schema_of(name).read(text, name);
  return values;
}

}  // namespace streammill::server
