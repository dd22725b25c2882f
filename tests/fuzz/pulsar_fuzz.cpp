// Instruments: base/wire broker/pulsar/compression broker/pulsar/entry* broker/pulsar/place
// Instruments: broker/pulsar/replies broker/pulsar/wire message/batch
// Links: aws-c-common aws-checksums z
#include "broker/pulsar/entry.h"
#include "broker/pulsar/entry_builder.h"
#include "broker/pulsar/replies.h"
#include "fuzz.h"

namespace streammill {
namespace {

using namespace pulsar;

MessageBatch unpacked(const Entry& entry) {
  BatchBuilder batch(Bytes::unlimited().budget());
  entry.verify(0);
  Unpacker(0).unpack(entry, {}, after_all, batch);
  return batch.take();
}

void read_as_reply(std::string_view input) {
  const Reply reply = parse_reply(input);
  require(reply.kind != Kind::message || reply.entry.has_value());
}

void read_as_entry(std::string_view input) {
  const Entry entry({1, 2}, std::string(input));
  // Making room for more would take most of the run.
  if (entry.uncompressed_size > 64 * kibibyte) return;
  const MessageBatch batch = unpacked(entry);
  require(std::ssize(batch.messages) <= entry.messages());
  for (const Message& message : batch.messages) {
    require(parse_place(message.id())->entry_start() == entry.place);
  }
}

void write_and_read_back(std::string_view input) {
  const std::string_view key = input.substr(0, input.size() / 2);
  const MessageFields fields{.key = key, .value = input};
  BatchBuilder sent(Bytes::unlimited().budget());
  sent.append(fields);
  EntryBuilder builder;
  builder.add(sent.take().messages.front(), Key(key));
  const Entry entry({}, builder.finish("producer", {}));
  require(entry.stored->size() <= EntryBuilder::most_bytes(fields));
  const MessageBatch batch = unpacked(entry);
  require(batch.messages.size() == 1);
  require(batch.messages.front().key() == key && batch.messages.front().value() == input);
}

void read_as_offset(std::string_view input) {
  const std::optional<Place> place = parse_place(input);
  if (!place) return;
  require(parse_place(place->text()) == place);
  require(to_place(to_position(*place)) == place);
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.empty()) return;
  const char use = input.front();
  input.remove_prefix(1);
  if (use == 'r') read_as_reply(input);
  if (use == 'e') read_as_entry(input);
  if (use == 'w') write_and_read_back(input);
  if (use == 'o') read_as_offset(input);
}

}  // namespace streammill
