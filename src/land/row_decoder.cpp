#include "land/row_decoder.h"

#include <arrow/array/array_binary.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/arrow_status.h"
#include "base/workers.h"
#include "codec/layout.h"
#include "codec/typed/caveats.h"
#include "codec/typed/router.h"
#include "lake/restored_json.h"
#include "land/rows.h"

namespace streammill::land {
namespace {

constexpr std::size_t page_messages = 4096;
constexpr std::size_t page_bytes = 8 * mebibyte;

/// Messages that are decoded together.
struct Page {
  /// Keeps only the messages that decode, so that the others leave no trace in the columns.
  void decode(std::string_view topic, const DecodeOptions& options, const Budget& budget) {
    try {
      chunk = Chunk::decode(topic, messages, options, schemas, budget);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::limit_exceeded) throw;
      reject_those_past_limits(topic, options);
      if (!drop_rejected()) throw;
      chunk = Chunk::decode(topic, messages, options, schemas, budget);
    }
    if (!chunk.errors) return;
    const arrow::StringArray errors(chunk.errors);
    for (std::int64_t row = 0; row < errors.length(); ++row) {
      if (errors.IsValid(row)) rejections[numbers[row]] = errors.GetString(row);
    }
    drop_rejected();
    chunk = Chunk::decode(topic, messages, options, schemas, budget);
  }

  /// One message with too many fields would otherwise stop its pipeline for good.
  void reject_those_past_limits(std::string_view topic, const DecodeOptions& options) {
    for (std::size_t row = 0; row < messages.size(); ++row) {
      try {
        Chunk alone = Chunk::decode(topic, {&messages[row], 1}, options, schemas, new_budget());
        const Layout within_limits(std::move(alone.findings), options);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::limit_exceeded) throw;
        rejections[numbers[row]] = error.what();
      }
    }
  }

  bool drop_rejected() {
    std::size_t kept = 0;
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      if (rejections.contains(numbers[row])) continue;
      numbers[kept] = numbers[row];
      messages[kept++] = messages[row];
    }
    const bool dropped = kept < numbers.size();
    numbers.resize(kept);
    messages.resize(kept);
    return dropped;
  }

  Numbers numbers;
  std::vector<Message> messages;
  PageSchemas schemas;
  Chunk chunk;
  Rejections rejections;
};

}  // namespace

std::vector<std::span<const MessageNumber>> pages_of(std::span<const Message> messages,
                                                     std::span<const MessageNumber> numbers) {
  std::vector<std::span<const MessageNumber>> pages;
  while (!numbers.empty()) {
    const std::size_t most = std::min(numbers.size(), page_messages);
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < most && bytes < page_bytes; ++count) {
      bytes += messages[numbers[count]].size();
    }
    pages.push_back(numbers.first(count));
    numbers = numbers.subspan(count);
  }
  return pages;
}

RowDecoder::RowDecoder(const PipelineSpec& spec, std::span<const Message> messages,
                       Changes& changes, Call& call)
    : spec_(&spec), messages_(messages), changes_(&changes), call_(&call), budget_(new_budget()) {}

std::vector<ChangeGroup> RowDecoder::puts(std::span<const MessageNumber> numbers) {
  DecodeOptions options = spec_->decode;
  arrow::FieldVector exact;
  if (spec_->columns) {
    options.columns = spec_->columns->field_names();
    for (const auto& field : spec_->columns->fields()) {
      if (lake::needs_exact_json(*field)) exact.push_back(field);
    }
  }
  return decode(numbers, options, exact);
}

std::vector<ChangeGroup> RowDecoder::metadata(std::span<const MessageNumber> numbers,
                                              Action action) {
  DecodeOptions options = spec_->decode;
  options.columns.emplace();
  options.format = Format::automatic;
  std::vector<ChangeGroup> groups = decode(numbers, options, {});
  for (ChangeGroup& group : groups) {
    group.action = action;
    const int place = group.rows->schema()->GetFieldIndex(meta::tombstone);
    group.rows = unwrap(group.rows->RemoveColumn(place));
  }
  return groups;
}

std::vector<ChangeGroup> RowDecoder::decode(std::span<const MessageNumber> numbers,
                                            const DecodeOptions& options,
                                            const arrow::FieldVector& exact) {
  OrderedTasks<Page> decoding;
  for (const std::span<const MessageNumber> run : pages_of(messages_, numbers)) {
    Page input{.numbers = {run.begin(), run.end()}};
    input.messages.reserve(run.size());
    for (const MessageNumber number : run) input.messages.push_back(messages_[number]);
    input.schemas = look_up_schemas(spec_->topic, input.messages, options, *call_);
    decoding.submit([this, &options, page = std::move(input)]() mutable {
      page.decode(spec_->topic, options, budget_);
      return std::move(page);
    });
  }
  Findings findings;
  std::vector<Page> pages;
  while (!decoding.empty()) {
    Page page = decoding.take(*call_);
    changes_->rejections.merge(page.rejections);
    if (page.numbers.empty()) continue;
    findings.include(page.chunk.findings);
    pages.push_back(std::move(page));
  }
  if (pages.empty()) return {};
  for (std::string& caveat : schema_caveats(findings, options)) warn(*changes_, std::move(caveat));

  std::optional<Layout> layout;
  try {
    layout.emplace(std::move(findings), options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded) throw;
    // Nested fields are counted only now.
    Numbers rest;
    bool dropped = false;
    for (Page& page : pages) {
      call_->check();
      page.reject_those_past_limits(spec_->topic, options);
      dropped = page.drop_rejected() || dropped;
      changes_->rejections.merge(page.rejections);
      rest.insert(rest.end(), page.numbers.begin(), page.numbers.end());
    }
    if (!dropped) throw;
    pages.clear();
    return decode(rest, options, exact);
  }
  OrderedTasks<ChangeGroup> finishing;
  for (Page& page : pages) {
    finishing.submit([this, &layout, &page, &exact] {
      ChangeGroup group{.rows = layout->finish(std::move(page.chunk)),
                        .messages = std::move(page.numbers)};
      group.rows = lake::with_restored_json(group.rows, page.messages, exact, budget_);
      return group;
    });
  }
  std::vector<ChangeGroup> groups;
  while (!finishing.empty()) groups.push_back(finishing.take(*call_));
  return groups;
}

Budget new_budget() {
  static const std::size_t limit = MemoryBudget::default_limit();
  return std::make_shared<MemoryBudget>(limit);
}

void keep_decimals_exact(Changes& changes, std::span<const Message> messages,
                         const arrow::Schema& table) {
  const auto is_decimal = [](const auto& column) { return lake::holds_decimals(*column); };
  if (std::ranges::none_of(table.fields(), is_decimal)) return;
  const Budget budget = new_budget();
  for (ChangeGroup& group : changes.groups) {
    std::vector<Message> own;
    own.reserve(group.messages.size());
    for (const MessageNumber number : group.messages) own.push_back(messages[number]);
    group.rows = lake::with_exact_decimals(group.rows, own, table, budget);
  }
}

}  // namespace streammill::land
