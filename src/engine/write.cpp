#include "engine/write.h"

#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <exception>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/text.h"
#include "base/workers.h"
#include "schema/names.h"

namespace streammill {
namespace {

std::int64_t rows_in(std::span<const RowRange> ranges) {
  std::int64_t rows = 0;
  for (const RowRange& range : ranges) rows += range.end - range.begin;
  return rows;
}

std::size_t size_of(const MessageFields& message) {
  std::size_t size = message.key.value_or("").size() + message.value.value_or("").size();
  for (const Header& header : message.headers) {
    size += sizeof(Message::HeaderSizes) + header.name.size() + header.value.value_or("").size();
  }
  return size;
}

/// Of encoded messages between their check and their sending. Any beyond are encoded again.
constexpr std::size_t most_bytes_held = 512 * mebibyte;

/// Counts the rows of each kind that EncodedRow marks.
struct Oddities {
  std::int64_t stand_ins = 0;
  std::int64_t kept_schema_ids = 0;
};

struct EncodedSlice {
  MessageBatch batch;
  Oddities oddities;
};

/// One write. Every row is encoded and checked first, so that a bad last row stops the first from
/// being sent.
class WriteJob {
 public:
  WriteJob(const arrow::Table& table, const WriteOptions& options, const EncodeOptions& encoding,
           Call& call)
      : options_(&options), encoder_(table, encoding, call), rows_(table.num_rows()) {
    if (options.encode.keep_metadata) order_ = source_order(table);
    const std::int64_t bytes = std::max<std::int64_t>(arrow::util::TotalBufferSize(table), 1);
    constexpr std::int64_t bytes_a_slice = mebibyte;
    rows_a_slice_ = std::clamp<std::int64_t>(rows_ * bytes_a_slice / bytes, 1, 2048);
  }

  /// Holds the messages for sending, as far as there is room, if they are `final`.
  Oddities check(const Writer& writer, bool final, Call& call) {
    const std::size_t room = std::min(most_bytes_held, MemoryBudget::default_limit() / 4);
    std::size_t bytes = 0;
    Oddities oddities;
    encode_from(0, writer, call, [&](EncodedSlice slice) {
      oddities.stand_ins += slice.oddities.stand_ins;
      oddities.kept_schema_ids += slice.oddities.kept_schema_ids;
      bytes += slice.batch.bytes();
      if (final && bytes <= room) held_.push_back(std::move(slice.batch));
    });
    return oddities;
  }

  void send(Writer& writer, Call& call) {
    ProgressMeter meter(call, options_->on_progress);
    meter.expect(rows_);
    std::int64_t sent = 0;
    const auto send_batch = [&](MessageBatch batch) {
      call.check();
      if (call.expired()) throw timeout_error(call);
      sent += std::ssize(batch.messages);
      meter.count(std::ssize(batch.messages));
      writer.send(std::move(batch), call);
    };
    for (MessageBatch& batch : held_) send_batch(std::move(batch));
    encode_from(sent, writer, call,
                [&](EncodedSlice slice) { send_batch(std::move(slice.batch)); });
    writer.flush(call);
  }

  /// `sent` is in the order of sending, and may stop short.
  [[nodiscard]] WriteAccount account(const std::vector<Fate>& sent) const {
    std::vector<Fate> fates(static_cast<std::size_t>(rows_), Fate::not_written);
    for (std::size_t i = 0; i < sent.size(); ++i) {
      fates[static_cast<std::size_t>(row_at(static_cast<std::int64_t>(i)))] = sent[i];
    }
    WriteAccount account{.written = std::ranges::count(fates, Fate::written)};
    for (std::int64_t row = 0; row < rows_; ++row) {
      const Fate fate = fates[static_cast<std::size_t>(row)];
      if (fate == Fate::written) continue;
      auto& ranges = fate == Fate::in_doubt ? account.in_doubt : account.not_written;
      if (ranges.empty() || ranges.back().end != row) ranges.push_back({.begin = row});
      ranges.back().end = row + 1;
    }
    return account;
  }

 private:
  static Error timeout_error(const Call& call) {
    return {ErrorCode::timeout,
            fmt("the timeout passed after {}. Raise it.", format_duration(call.elapsed()))};
  }

  [[nodiscard]] std::int64_t row_at(std::int64_t place) const {
    return order_.empty() ? place : order_[static_cast<std::size_t>(place)];
  }

  /// Encodes on other threads, and runs `take` on this one with each slice in order.
  template <class Take>
  void encode_from(std::int64_t first, const Writer& writer, Call& call, const Take& take) const {
    OrderedTasks<EncodedSlice> tasks;
    for (std::int64_t begin = first; begin < rows_; begin += rows_a_slice_) {
      if (tasks.full()) take(tasks.take(call));
      const RowRange places{begin, std::min(begin + rows_a_slice_, rows_)};
      tasks.submit([this, &writer, places] { return encode(places, writer); });
    }
    while (!tasks.empty()) take(tasks.take(call));
  }

  [[nodiscard]] EncodedSlice encode(RowRange places, const Writer& writer) const {
    MessageScratch scratch;
    BatchBuilder builder(budget_);
    Oddities oddities;
    for (std::int64_t place = places.begin; place < places.end; ++place) {
      const std::int64_t row = row_at(place);
      EncodedRow encoded;
      try {
        encoded = encoder_.encode(row, scratch);
      } catch (const Error& error) {
        refuse(error.code(), row, fmt(": {}", error.what()));
      }
      if (const std::size_t size = size_of(encoded.message); size > max_message_bytes) {
        refuse(ErrorCode::limit_exceeded, row,
               fmt(" takes {}, over streammill's limit of {}. Make it smaller.", format_bytes(size),
                   format_bytes(max_message_bytes)));
      }
      if (const auto objection = writer.objection(encoded.message)) {
        refuse(objection->code(), row, fmt(" {}", objection->what()));
      }
      if (encoded.is_stand_in) ++oddities.stand_ins;
      if (encoded.keeps_schema_id) ++oddities.kept_schema_ids;
      builder.append(encoded.message);
    }
    return {.batch = builder.take(), .oddities = oddities};
  }

  [[noreturn]] void refuse(ErrorCode code, std::int64_t row, std::string_view cause) const {
    const RowNames& names = options_->row_names;
    throw Error(code, fmt("{} {}{} Nothing was written.", names.noun, names.number(row), cause));
  }

  const WriteOptions* options_;
  MessageEncoder encoder_;
  std::int64_t rows_;
  std::int64_t rows_a_slice_ = 1;
  /// Empty for the table's own.
  std::vector<std::int64_t> order_;
  /// Never refuses, as that could be part way. Few slices are under way at once.
  Budget budget_ = Bytes::unlimited().budget();
  std::vector<MessageBatch> held_;
};

IncompleteWrite incomplete(const Error& cause, WriteAccount account, const RowNames& names) {
  std::string message =
      fmt("{} The write stopped with {} written.", cause.what(), counted(account.written, "row"));
  for (const auto& [ranges, fate] : {std::pair(std::span(account.not_written), "Not written"),
                                     {account.in_doubt, "In doubt, as no answer came"}}) {
    if (ranges.empty()) continue;
    message += fmt(" {}: {} ({}).", fate, with_commas(rows_in(ranges)),
                   names.list(ranges, most_ranges_listed));
  }
  const bool cancelled = cause.code() == ErrorCode::cancelled;
  return {cancelled ? ErrorCode::cancelled : ErrorCode::incomplete_write, message,
          std::move(account)};
}

void send_or_account(WriteJob& job, Writer& writer, const RowNames& names, Call& call) {
  // Ctrl-C and a timeout must feel immediate. After a refusal, exact answers are worth a wait.
  constexpr Duration hurried{150};
  constexpr Duration patient{3000};
  try {
    job.send(writer, call);
  } catch (const Error& error) {
    const bool hurry = error.code() == ErrorCode::cancelled || call.expired() ||
                       error.code() == ErrorCode::unreachable;
    WriteAccount account = job.account(writer.abandon(hurry ? hurried : patient));
    if (account.written == 0 && account.in_doubt.empty()) {
      throw Error(error.code(), fmt("{} Nothing was written.", error.what()));
    }
    throw incomplete(error, std::move(account), names);
  } catch (const std::exception&) {
    std::throw_with_nested(incomplete({ErrorCode::cancelled, "interrupted."},
                                      job.account(writer.abandon(hurried)), names));
  }
}

std::string warning_of(const arrow::Schema& schema, const WriteOptions& options,
                       const Writer& writer, const Oddities& oddities) {
  const Kept kept = writer.kept();
  std::vector<std::string> parts;
  if (oddities.kept_schema_ids > 0) {
    parts.push_back(
        fmt("{} kept the schema id that the key or value was read with, which only "
            "that registry knows. Such a key is copied from _sm_key_bytes, without any "
            "edit to _sm_key.",
            counted(oddities.kept_schema_ids, "message")));
  }
  if (oddities.stand_ins > 0) {
    parts.push_back(
        fmt("{} that had been read as a tombstone or an undecoded value went out as "
            "an object of the other columns. Keep metadata to copy them as they were.",
            counted(oddities.stand_ins, "row")));
  }
  for (const std::string& name : schema.field_names()) {
    // A read gives such a name to a payload's field that collides with a metadata column.
    if (is_metadata_column(name.substr(0, name.rfind('_'))) && name.back() >= '0' &&
        name.back() <= '9') {
      parts.push_back(
          fmt("Column {} was left out, like all that begin with {}. Rename it to send it.",
              in_quotes(name), meta::prefix));
    }
    if (name == meta::timestamp && options.encode.keep_metadata && !kept.timestamps) {
      parts.emplace_back("The timestamps were not kept: this topic stamps messages on arrival.");
    }
    if (name == meta::headers && options.encode.keep_metadata && !kept.headers) {
      parts.emplace_back("Any headers were not kept: this broker has none.");
    }
  }
  if (!kept.keys && (options.encode.key || (options.encode.keep_metadata &&
                                            schema.GetFieldByName(std::string(meta::key))))) {
    parts.emplace_back("No keys were sent: this broker has none.");
  }
  if (std::string more = writer.warning(); !more.empty()) parts.push_back(std::move(more));
  return join(parts, " ");
}

}  // namespace

std::string RowNames::list(std::span<const RowRange> ranges, std::size_t most) const {
  std::vector<std::string> parts;
  for (const RowRange& range : ranges.first(std::min(ranges.size(), most))) {
    const std::int64_t first = number(range.begin);
    const std::int64_t last = number(range.end - 1);
    parts.push_back(first == last ? fmt("{}", first) : fmt("{}-{}", first, last));
  }
  if (ranges.size() > most) parts.emplace_back("…");
  return fmt("{}{} {}", noun, rows_in(ranges) == 1 ? "" : "s", join(parts, ", "));
}

nlohmann::ordered_json to_document(const std::string& topic, const WriteResult& result) {
  return {{"messages_written", result.messages},
          {"topic", topic},
          {"duration_ms", result.duration.count()}};
}

WriteResult write(const arrow::Table& table, const WriteOptions& options, Registry* registry,
                  const std::function<std::unique_ptr<Writer>()>& open_writer, Call& call) {
  WriteSchemas schemas(table, options.topic, options.encode, options.schemas, registry, call);
  WriteJob job(table, options, schemas.encode_options(), call);
  const std::unique_ptr<Writer> writer = open_writer();
  const Oddities oddities = job.check(*writer, !schemas.has_new(), call);
  schemas.register_new(call);
  send_or_account(job, *writer, options.row_names, call);
  return {
      .messages = table.num_rows(),
      .duration = call.elapsed(),
      .warning = std::string(trim(fmt("{} {}", schemas.warning(),
                                      warning_of(*table.schema(), options, *writer, oddities))))};
}

}  // namespace streammill
