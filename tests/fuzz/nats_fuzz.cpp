// Instruments: base/time broker/nats/document broker/nats/protocol broker/nats/subjects
#include "broker/nats/document.h"
#include "broker/nats/protocol.h"
#include "broker/nats/subjects.h"
#include "fuzz.h"

namespace streammill {
namespace {

void check_subjects(std::string_view one, std::string_view two) {
  if (!nats::is_subject(one) || !nats::is_subject(two)) return;
  require(one.find_first_of(" \t\r\n") == std::string_view::npos);
  require(nats::covers(one, one));
  require(nats::overlap(one, two) == nats::overlap(two, one));
  require(!nats::covers(one, two) || nats::overlap(one, two));
  require(nats::has_wildcard(two) || nats::covers(one, two) == nats::overlap(one, two));
}

void check_message(const nats::Frame& message) {
  require(message.header_block.size() + message.body.size() < message.size);
  require(nats::status_of(message.header_block).code < 1000);
  if (const auto stamp = nats::parse_stamp(message.reply)) {
    require(stamp->stream_sequence + 1 > 0 && stamp->time_ns >= 0);
  }
  std::vector<Header> headers;
  nats::parse_headers(message.header_block, headers);
  for (const Header& header : headers) {
    require(header.name.find(':') == std::string_view::npos);
    require(header.value.value_or("").find(nats::line_end) == std::string_view::npos);
  }
  check_subjects(message.subject, message.reply);
}

void check_document(std::string_view text) {
  const nats::Document document(text);
  require(document.number("state.last_seq") + 1 > 0);
  require(nats::Document(document.dump()).texts("streams") == document.texts("streams"));
  for (const nats::Document& each : document.objects("consumers")) {
    require(each.has("time") || each.time("time") == TimePoint());
  }
}

}  // namespace

void fuzz(std::string_view input) {
  while (const std::optional<nats::Frame> frame = nats::parse_frame(input)) {
    require(frame->size > 0 && frame->size <= input.size());
    // Wherever the network cuts it, a frame is awaited and then read alike.
    for (const std::size_t cut : {std::size_t{1}, frame->size / 2, frame->size - 1}) {
      require(!nats::parse_frame(input.substr(0, cut)));
    }
    require(nats::parse_frame(input.substr(0, frame->size))->body == frame->body);
    if (frame->kind == nats::Frame::Kind::message) check_message(*frame);
    if (frame->body.starts_with('{')) check_document(frame->body);
    input.remove_prefix(frame->size);
  }
}

}  // namespace streammill
