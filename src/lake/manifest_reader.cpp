#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "avro/binary.h"
#include "avro/container.h"
#include "base/text.h"
#include "codec/record/decimal.h"
#include "lake/manifest.h"
#include "lake/values.h"

namespace streammill::lake {
namespace {

using avro::Kind;
using avro::Type;

/// Takes the fields of Avro records by their Iceberg ids, since their names and order vary.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : file_(bytes) {}

  template <class Read>
  void for_each(const Read& read) {
    file_.for_each([&](WireReader& in) {
      in_ = &in;
      read(file_.type());
    });
  }

  /// Gives `read` the id and type of each field that is not null. It must take or skip the value.
  template <class Read>
  void record(const Type& type, std::initializer_list<FieldId> required, const Read& read) {
    require(type, Kind::record);
    const std::vector<FieldId>& ids = ids_of(type);
    std::uint32_t seen = 0;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Type& actual = chosen(type.fields[i].type);
      if (actual.kind == Kind::null) {
        skip(actual);
        continue;
      }
      seen |= 1U << static_cast<unsigned>(std::ranges::find(required, ids[i]) - required.begin());
      read(ids[i], actual);
    }
    for (const FieldId id : required) {
      if ((seen & 1U) == 0) throw Malformed(fmt("a record lacks field {}", id));
      seen >>= 1U;
    }
  }

  /// `read` must take at least a byte.
  template <class Read>
  void array(const Type& type, const Read& read) {
    require(type, Kind::array);
    avro::read_blocks(*in_, [&] { read(chosen(type.items)); });
  }

  std::int64_t integer(const Type& type) {
    if (type.kind != Kind::int32) require(type, Kind::int64);
    return avro::read_long(*in_);
  }

  std::int64_t count(const Type& type, std::int64_t most = INT64_MAX / 2) {
    const std::int64_t number = integer(type);
    if (number < 0 || number > most) avro::fail_out_of_range("a count or a code", number);
    return number;
  }

  int small(const Type& type) { return static_cast<int>(count(type, INT32_MAX)); }

  bool boolean(const Type& type) {
    require(type, Kind::boolean);
    return avro::read_boolean(*in_);
  }

  std::string bytes(const Type& type) {
    if (type.kind == Kind::fixed) return std::string(in_->take(type.size));
    if (type.kind != Kind::string) require(type, Kind::bytes);
    return std::string(avro::read_bytes(*in_));
  }

  /// In the single-value binary form.
  std::string value(const Type& type) {
    if (type.kind == Kind::boolean) return std::string(1, boolean(type) ? '\1' : '\0');
    if (type.kind == Kind::int32) return number_value(avro::read_int(*in_));
    if (type.kind == Kind::int64) return number_value(avro::read_long(*in_));
    if (type.kind == Kind::float32) return std::string(in_->take(sizeof(float)));
    if (type.kind == Kind::float64) return std::string(in_->take(sizeof(double)));
    if (type.logical != avro::Logical::decimal) return bytes(type);
    const auto unscaled = record::from_twos_complement(bytes(type));
    if (!unscaled) throw Malformed("a decimal has over 38 digits");
    return decimal_value(*unscaled);
  }

  void skip(const Type& type) { file_.skip(type, *in_); }

 private:
  static void require(const Type& type, Kind kind) {
    if (type.kind == kind) return;
    throw Malformed(fmt("a field is of type {}, not {}", name_of(type.kind), name_of(kind)));
  }

  const Type& chosen(const Type* type) {
    if (type->kind != Kind::choice) return *type;
    return *type->branches[avro::read_index(*in_, type->branches.size(), "a union's branch")];
  }

  const std::vector<FieldId>& ids_of(const Type& record) {
    const auto [known, is_new] = ids_.try_emplace(&record);
    if (!is_new) return known->second;
    for (const avro::Field& field : record.fields) {
      FieldId& id = known->second.emplace_back(-1);
      const auto text = field.attributes.find("field-id");
      if (text == field.attributes.end()) continue;
      std::from_chars(text->second.data(), std::to_address(text->second.end()), id);
    }
    return known->second;
  }

  avro::ContainerReader file_;
  WireReader* in_ = nullptr;
  std::unordered_map<const Type*, std::vector<FieldId>> ids_;
};

PartitionSummary read_summary(Fields& in, const Type& record) {
  PartitionSummary summary;
  in.record(record, {509}, [&](FieldId id, const Type& type) {
    switch (id) {
      case 509:
        summary.has_null = in.boolean(type);
        break;
      case 518:
        summary.has_nan = in.boolean(type);
        break;
      case 510:
        summary.lower = in.bytes(type);
        break;
      case 511:
        summary.upper = in.bytes(type);
        break;
      default:
        in.skip(type);
    }
  });
  return summary;
}

Manifest read_manifest(Fields& in, const Type& record) {
  Manifest manifest;
  const auto add_summary = [&](const Type& item) {
    manifest.partitions.push_back(read_summary(in, item));
  };
  in.record(record, {500, 501, 502}, [&](FieldId id, const Type& type) {
    switch (id) {
      case 500:
        manifest.path = in.bytes(type);
        break;
      case 501:
        manifest.bytes = in.count(type);
        break;
      case 502:
        manifest.spec_id = in.small(type);
        break;
      case 503:
        manifest.added_by = in.integer(type);
        break;
      case 504:
        manifest.added.files = in.small(type);
        break;
      case 505:
        manifest.existing.files = in.small(type);
        break;
      case 506:
        manifest.deleted.files = in.small(type);
        break;
      case 507:
        in.array(type, add_summary);
        break;
      case 512:
        manifest.added.rows = in.count(type);
        break;
      case 513:
        manifest.existing.rows = in.count(type);
        break;
      case 514:
        manifest.deleted.rows = in.count(type);
        break;
      case 515:
        manifest.sequence = in.count(type);
        break;
      case 516:
        manifest.min_sequence = in.integer(type);
        break;
      case 517:
        manifest.holds_deletes = in.count(type, 1) == 1;
        break;
      case 519:
        throw Malformed("its manifests are encrypted");
      default:
        in.skip(type);
    }
  });
  return manifest;
}

/// A map from columns is an array of records, whose value has the id after its key's.
template <class Value>
void read_stats(Fields& in, const Type& map, FieldId key_id,
                std::optional<Value> ColumnStats::* member, DataFile& file) {
  in.array(map, [&](const Type& pair) {
    FieldId column = 0;
    std::optional<Value> value;
    in.record(pair, {key_id}, [&](FieldId id, const Type& type) {
      if (id == key_id) {
        column = static_cast<FieldId>(in.integer(type));
      } else if (id != key_id + 1) {
        in.skip(type);
      } else if constexpr (std::is_same_v<Value, std::string>) {
        value = in.bytes(type);
      } else {
        value = in.integer(type);
      }
    });
    file.stats[column].*member = std::move(value);
  });
}

Partition read_partition(Fields& in, const Type& record, const PartitionSpec& spec) {
  Partition partition{.spec_id = spec.id};
  partition.values.resize(spec.fields.size());
  in.record(record, {}, [&](FieldId id, const Type& type) {
    const auto field = std::ranges::find(spec.fields, id, &PartitionField::id);
    if (field == spec.fields.end()) throw Malformed("a partition has a field that its spec lacks");
    partition.values[static_cast<std::size_t>(field - spec.fields.begin())] = in.value(type);
  });
  return partition;
}

DataFile read_file(Fields& in, const Type& record, const PartitionSpec& spec) {
  DataFile file;
  const auto add_offset = [&](const Type& item) { file.split_offsets.push_back(in.integer(item)); };
  const auto add_id = [&](const Type& item) { file.equality_ids.push_back(in.small(item)); };
  in.record(record, {100, 101, 102, 103, 104}, [&](FieldId id, const Type& type) {
    switch (id) {
      case 100:
        file.path = in.bytes(type);
        break;
      case 101:
        file.format = in.bytes(type);
        break;
      case 102:
        file.partition = read_partition(in, type, spec);
        break;
      case 103:
        file.rows = in.count(type);
        break;
      case 104:
        file.bytes = in.count(type);
        break;
      case 108:
        read_stats(in, type, 117, &ColumnStats::bytes, file);
        break;
      case 109:
        read_stats(in, type, 119, &ColumnStats::values, file);
        break;
      case 110:
        read_stats(in, type, 121, &ColumnStats::nulls, file);
        break;
      case 125:
        read_stats(in, type, 126, &ColumnStats::lower, file);
        break;
      case 128:
        read_stats(in, type, 129, &ColumnStats::upper, file);
        break;
      case 131:
        file.key_metadata = in.bytes(type);
        break;
      case 132:
        in.array(type, add_offset);
        break;
      case 134:
        file.content = static_cast<Content>(in.count(type, 2));
        break;
      case 135:
        in.array(type, add_id);
        break;
      case 137:
        read_stats(in, type, 138, &ColumnStats::nans, file);
        break;
      case 140:
        file.sort_order_id = in.small(type);
        break;
      case 143:
        file.referenced_file = in.bytes(type);
        break;
      default:
        in.skip(type);
    }
  });
  return file;
}

Entry read_entry(Fields& in, const Type& record, const Manifest& manifest,
                 const PartitionSpec& spec) {
  Entry entry{.snapshot = manifest.added_by};
  std::optional<std::int64_t> sequence;
  std::optional<std::int64_t> file_sequence;
  in.record(record, {0, 2}, [&](FieldId id, const Type& type) {
    switch (id) {
      case 0:
        entry.status = static_cast<Entry::Status>(in.count(type, 2));
        break;
      case 1:
        entry.snapshot = in.integer(type);
        break;
      case 2:
        entry.file = read_file(in, type, spec);
        break;
      case 3:
        sequence = in.integer(type);
        break;
      case 4:
        file_sequence = in.integer(type);
        break;
      default:
        in.skip(type);
    }
  });
  // Version 1 has no sequence numbers, which is to say that all are 0.
  if (!sequence && entry.status == Entry::Status::existing && manifest.sequence != 0) {
    throw Malformed("an entry from an earlier snapshot has no sequence number");
  }
  entry.sequence = sequence.value_or(manifest.sequence);
  entry.file_sequence = file_sequence.value_or(
      entry.status == Entry::Status::added ? manifest.sequence : entry.sequence);
  return entry;
}

[[noreturn]] void fail(std::string_view what, const std::string& path, const Malformed& reason) {
  throw Error(ErrorCode::unsupported_table,
              fmt("cannot read the {} {}: {}. Restore the file if it is damaged, or read an "
                  "earlier version of the table.",
                  what, printable(path), reason.what()));
}

}  // namespace

std::vector<Manifest> decode_manifest_list(std::string_view bytes, const std::string& path) {
  try {
    std::vector<Manifest> manifests;
    Fields in(bytes);
    in.for_each([&](const Type& type) { manifests.push_back(read_manifest(in, type)); });
    return manifests;
  } catch (const Malformed& reason) {
    fail("manifest list", path, reason);
  }
}

std::vector<Entry> decode_manifest(std::string_view bytes, const Manifest& manifest,
                                   const Metadata& table) {
  try {
    const PartitionSpec& spec = table.spec(manifest.spec_id);
    std::vector<Entry> entries;
    Fields in(bytes);
    in.for_each([&](const Type& type) { entries.push_back(read_entry(in, type, manifest, spec)); });
    // A file that is cut between two blocks is still good Avro.
    if (std::ssize(entries) < manifest.live_files()) throw Malformed("it is cut short");
    return entries;
  } catch (const Malformed& reason) {
    fail("manifest", manifest.path, reason);
  }
}

}  // namespace streammill::lake
