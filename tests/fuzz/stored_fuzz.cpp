// Instruments: backup/contents backup/tar base/wire broker/kinesis/aggregate
// Instruments: lake/json_text lake/manifest_reader lake/metadata lake/partition lake/schema_json
// Instruments: lake/transform land/checkpoint
// Links: crypto protobuf z
#include <openssl/evp.h>

#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "avro/container.h"
#include "backup/contents.h"
#include "backup/tar.h"
#include "base/text.h"
#include "broker/kinesis/aggregate.h"
#include "fuzz.h"
#include "lake/json_text.h"
#include "lake/manifest.h"
#include "lake/metadata.h"
#include "land/checkpoint.h"

namespace streammill {
namespace {

using lake::Metadata;

Metadata make_table() {
  const auto schema = lake::Schema::from_json(lake::parse_json(R"j({"type": "struct", "fields": [
      {"id": 1, "name": "id", "type": "long", "required": true},
      {"id": 2, "name": "region", "type": "string", "required": false},
      {"id": 3, "name": "at", "type": "timestamptz", "required": false},
      {"id": 4, "name": "price", "type": "decimal(9, 2)", "required": false}]})j"));
  const std::vector<std::string> terms{"region", "day(at)", "truncate(10, price)"};
  const auto spec = lake::PartitionSpec::parse(terms, schema);
  return Metadata::of_new_table({.schema = schema, .spec = spec}, "/lake/orders", {});
}

const Metadata& table() {
  static const Metadata made = surely(make_table);
  return made;
}

void read_metadata(std::string_view input) {
  const Metadata metadata = Metadata::from_json(lake::parse_json(input), "v1.json");
  const nlohmann::json written = surely([&] { return metadata.to_json(); });
  require(surely([&] { return Metadata::from_json(written, "v1.json").to_json(); }) == written);
  require(metadata.head() == nullptr || metadata.snapshot(metadata.head()->id) != nullptr);
  require(metadata.earlier_files().size() + metadata.key().size() < input.size());
  for (const lake::PartitionSpec& spec : metadata.specs) {
    const auto types = lake::partition_types(spec, metadata.schema(), metadata);
    require(!types || types->size() == spec.fields.size());
  }
}

void read_partition_terms(std::string_view input) {
  const lake::Schema& schema = table().schema();
  const auto spec = lake::PartitionSpec::parse(split(input, ';'), schema);
  const auto again = surely([&] { return lake::PartitionSpec::parse(spec.terms(schema), schema); });
  require(again.fields == spec.fields);
}

std::string schema_in(const std::string& file) {
  return avro::ContainerReader(file).metadata().at("avro.schema");
}

/// Unless it is a whole file, the input is one object of `schema`, which few changes then break.
std::string as_container(std::string_view input, const std::string& schema) {
  return input.starts_with("Obj\x01") ? std::string(input)
                                      : avro::write_container(schema, {}, 1, input);
}

void read_manifest(std::string_view bytes) {
  for (const lake::Entry& entry : lake::decode_manifest(bytes, {}, table())) {
    require(entry.file.partition.values.size() == table().spec(0).fields.size());
  }
}

void read_manifests(std::string_view input) {
  static const lake::EncodedManifest model = surely([] {
    const lake::Entry entry{.file = {.path = "a", .partition = {.values = {{}, {}, {}}}}};
    return lake::encode_manifest({&entry, 1}, {}, table().schema(), table());
  });
  static const std::string of_entry = surely([] { return schema_in(model.bytes); });
  static const std::string of_manifest =
      surely([] { return schema_in(lake::encode_manifest_list({&model.manifest, 1}, {})); });
  // Avro's schemas are slow to read, and text is for the other parsers.
  if (input.find('\0') == std::string_view::npos) return;
  attempt([&] { read_manifest(as_container(input, of_entry)); });
  const auto manifests = lake::decode_manifest_list(as_container(input, of_manifest), "list");
  const std::string written = lake::encode_manifest_list(manifests, {});
  require(surely([&] { return lake::decode_manifest_list(written, "list"); }).size() ==
          manifests.size());
}

void read_checkpoint(std::string_view input) {
  const auto read = [](std::string_view text) {
    return land::Checkpoint::of({{land::Checkpoint::property_for("t"), std::string(text)}}, "t");
  };
  const land::Checkpoint checkpoint = read(input);
  const land::Checkpoint again = surely([&] { return read(checkpoint.text()); });
  require(again.bookmark == checkpoint.bookmark && again.watermarks == checkpoint.watermarks);
}

void read_backup_contents(std::string_view input) {
  const auto contents = backup::Contents::parse(input, "backup.tar");
  require(!contents.sentences().empty());
  const std::string text = contents.text();
  require(surely([&] { return backup::Contents::parse(text, "backup.tar").text(); }) == text);
}

backup::TarReader tar_reader(std::string_view bytes) {
  return backup::TarReader([bytes](std::size_t size) mutable {
    const std::string_view piece = bytes.substr(0, size);
    bytes.remove_prefix(piece.size());
    return std::string(piece);
  });
}

/// Puts right the checksum of each block that has one, which would refuse nearly any change.
std::string with_tar_checksums(std::string bytes) {
  constexpr std::size_t block = 512;
  constexpr std::size_t field = 148;
  for (std::size_t at = 0; at + block <= bytes.size(); at += block) {
    if (bytes[at + field] != '0') continue;
    bytes.replace(at + field, 8, 8, ' ');
    unsigned sum = 0;
    for (const char byte : bytes.substr(at, block)) sum += static_cast<unsigned char>(byte);
    bytes.replace(at + field, 7, fmt("{:07o}", sum));
  }
  return bytes;
}

void read_tar(std::string_view input) {
  const std::string bytes = with_tar_checksums(std::string(input));
  backup::TarReader reader = tar_reader(bytes);
  while (const auto entry = reader.next()) {
    if (entry->name.find('\0') != std::string::npos) continue;
    const std::string header = backup::tar_header(*entry, {});
    const auto again = surely([&] { return tar_reader(header).next(); });
    require(again && again->name == entry->name && again->size == entry->size);
  }
}

void read_aggregated_record(std::string_view input) {
  constexpr std::size_t md5_bytes = 16;
  std::array<unsigned char, md5_bytes> digest{};
  EVP_Digest(input.data(), input.size(), digest.data(), nullptr, EVP_md5(), nullptr);
  const std::string record =
      fmt("{}{}{}", "\xF3\x89\x9A\xC2", input, std::string(digest.begin(), digest.end()));
  const auto inner = kinesis::deaggregate(record);
  if (!inner) return;
  require(!inner->empty());
  for (const auto& [key, data] : *inner) {
    require(input.find(key) != std::string_view::npos &&
            input.find(data) != std::string_view::npos);
  }
}

}  // namespace

/// What programs store: Iceberg's files, checkpoints, backups and Kinesis's aggregated records.
void fuzz(std::string_view input) {
  for (const auto read : {read_metadata, read_partition_terms, read_manifests, read_checkpoint,
                          read_backup_contents, read_tar, read_aggregated_record}) {
    attempt([&] { read(input); });
  }
}

}  // namespace streammill
