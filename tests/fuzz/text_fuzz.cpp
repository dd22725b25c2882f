// Instruments: base/base64 base/bytes base/log base/text base/time broker/follower message/naming
// Instruments: broker/kinesis/place broker/pulsar/place cli/completion/bash_line config/reference
// Instruments: codec/record/decimal codec/record/iso_time jobs/cron net/ip_address read/selection
// Instruments: lake/file_names lake/name lake/s3_xml lake/transform
// Instruments: server/body server/exposure server/gzip server/route_table server/schema
// Instruments: server/shown_credential
// Links: aws-c-common z
#include <algorithm>
#include <string>
#include <vector>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "broker/follower.h"
#include "broker/kinesis/place.h"
#include "broker/pulsar/place.h"
#include "cli/completion/bash_line.h"
#include "codec/record/decimal.h"
#include "codec/record/iso_time.h"
#include "config/reference.h"
#include "fuzz.h"
#include "jobs/cron.h"
#include "lake/file_names.h"
#include "lake/name.h"
#include "lake/s3_xml.h"
#include "lake/transform.h"
#include "message/naming.h"
#include "net/ip_address.h"
#include "read/selection.h"
#include "server/body.h"
#include "server/exposure.h"
#include "server/gzip.h"
#include "server/route_table.h"
#include "server/shown_credential.h"

namespace streammill {
namespace {

/// An hour before Europe's clocks go forward in 2026.
constexpr TimePoint now{std::chrono::days(20'541)};

void read_any_text(std::string_view input) {
  const std::string shown = printable(input);
  require(is_utf8(shown));
  require(printable(shown) == shown);

  std::string bytes;
  require(from_base64(to_base64(input), bytes) && bytes == input);
  if (from_base64(input, bytes)) require(to_base64(bytes).size() == input.size());
}

void read_time(std::string_view input) {
  const TimePoint time = parse_time(input, now);
  if (time < TimePoint() || time > now) return;
  require(surely([&] { return parse_time(format_time(time), now); }) == time);
}

void read_duration(std::string_view input) { require(parse_duration(input) >= Duration(0)); }

void read_size(std::string_view input) { require(!format_bytes(parse_bytes(input)).empty()); }

void read_schedule(std::string_view input) {
  const jobs::Cron cron(input, "Europe/Berlin");
  const TimePoint first = surely([&] { return cron.after(now); });
  require(first > now && cron.after(first) > first && cron.after(first - Duration(1)) == first);
}

void read_record_values(std::string_view input) {
  record::parse_iso_time(input);
  const auto number = record::Decimal::parse(input);
  if (!number) return;
  // Without its exponent, it may have too many digits.
  const auto again = record::Decimal::parse(number->text());
  require(!again || again->equals(*number));
}

void read_places(std::string_view input) {
  require(parse_partition(input).value_or(0) >= 0);
  const Position position{std::string(input)};
  if (const auto place = kinesis::Place::parse(input)) {
    require(kinesis::Place::from(place->position()).has_value());
  }
  if (const auto place = kinesis::Place::from(position)) require(place->position() == position);
  if (const auto place = pulsar::parse_place(input)) {
    require(pulsar::parse_place(place->text()) == place);
  }
  if (const auto place = pulsar::to_place(position)) require(to_position(*place) == position);
  StartOffset::parse(input);
}

void read_bookmark(std::string_view input) {
  const Bookmark bookmark = Bookmark::parse(to_base64(input));
  require(surely([&] { return Bookmark::parse(bookmark.text()); }) == bookmark);
}

void read_names(std::string_view input) {
  if (const auto reference = Reference::parse(input)) {
    const auto again = Reference::parse(reference->text());
    require(again && again->name == reference->name && again->source == reference->source);
  }
  if (const auto address = IpAddress::parse(input)) {
    require(IpAddress::parse(address->text()) == address);
  }
  if (const auto transform = lake::Transform::parse(input)) {
    const auto again = lake::Transform::parse(transform->text());
    require(again && again->kind == transform->kind && again->size == transform->size);
  }
  require(lake::file_name_of(lake::plain_spelling(input)).find('/') == std::string_view::npos);
  require(lake::is_stamped(input) == lake::is_stamped(lake::file_name_of(input)));
  const auto table = lake::TableName::parse(input);
  require(surely([&] { return lake::TableName::parse(table.text()); }) == table);
}

void read_log_line(std::string_view input) {
  const auto entry = LogEntry::parse(input);
  if (!entry) return;
  require(std::ranges::count(entry->line(LogFormat::text), '\x1b') == 0);
  require(std::ranges::count(entry->line(LogFormat::json), '\n') == 1);
}

void read_command_line(std::string_view input) {
  require(!cli::BashLine(input).words.empty());
  if (printable(input) != input) return;
  require(cli::BashLine(cli::BashLine("").quoted(input)).words.front() == input);
}

void read_s3_reply(std::string_view input) {
  require(lake::xml_element(input, "Code").size() <= input.size());
  std::vector<lake::StoredFile> files;
  lake::add_listed_files(input, "s3://lake/", files);
  for (const auto& file : files) require(!file.location.ends_with('/'));
}

std::vector<server::Route> make_routes() {
  using server::Schema;
  const Schema::Fields fields{{"limit", Schema::integer().between(1, 100).optional()},
                              {"share", Schema::number().optional()},
                              {"all", Schema::boolean().optional()},
                              {"name", Schema::label().optional()},
                              {"since", Schema::time().optional()}};
  const Schema::Fields nested{{"tags", Schema::list(Schema::text()).optional()},
                              {"more", Schema::map(Schema::anything()).nullable().optional()}};
  return {{.id = "things.get",
           .path = "/api/{name}/{id}",
           .query = fields,
           .request = Schema::object(fields).with(nested)}};
}

/// The server answers a Refusal as it does an Error.
template <class Parse>
void attempt_request(const Parse& parse) {
  try {
    attempt(parse);
  } catch (const server::Refusal& refusal) {
    require(refusal.status() < server::Status::internal && is_utf8(refusal.what()));
  }
}

/// The input is the address, the body and each header at once.
void read_request(std::string_view input) {
  static const std::vector<server::Route> routes = surely(make_routes);
  static const auto table = surely([] { return server::RouteTable(routes); });
  static const auto exposure = surely(
      [] { return server::Exposure({.url = "https://mill.test", .proxies = {"127.0.0.0/8"}}); });
  server::HttpRequest request{.headers = {{"content-type", "application/json"}},
                              .body = std::string(input),
                              .peer = "127.0.0.1"};
  for (const char* name : {"accept-encoding", "authorization", "cookie", "host", "origin",
                           "x-forwarded-for", "x-forwarded-proto"}) {
    request.headers[name] = input;
  }
  require(!accepts_gzip(request) || lower_case(input).find("gzip") != std::string::npos);
  if (const auto shown = shown_credential(request)) {
    require(input.find(shown->secret) != std::string_view::npos);
  }
  attempt_request([&] { require(IpAddress::parse(exposure.client_address(request)).has_value()); });
  attempt_request([&] {
    exposure.check_destination(request);
    exposure.check_origin(request, true);
  });
  attempt_request([&] { require(table.find("GET", input).parameters().is_object()); });
  attempt_request([&] { require(read_body(request, routes.front()).is_object()); });
}

void read_proxy(std::string_view input) {
  const server::Exposure exposure({.url = "https://mill.test", .proxies = {std::string(input)}});
  require(exposure.is_secure());
}

}  // namespace

void fuzz(std::string_view input) {
  for (const auto read : {read_any_text, read_time, read_duration, read_size, read_schedule,
                          read_record_values, read_places, read_bookmark, read_names, read_log_line,
                          read_command_line, read_s3_reply, read_request, read_proxy}) {
    attempt([&] { read(input); });
  }
}

}  // namespace streammill
