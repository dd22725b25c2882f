#pragma once

#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "base/arrow_status.h"
#include "base/bytes.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "sql/sandbox.h"
#include "support/matchers.h"

namespace streammill::sql {

inline std::shared_ptr<arrow::RecordBatch> batch_of(const arrow::FieldVector& fields,
                                                    const std::string& json) {
  return unwrap(arrow::RecordBatch::FromStructArray(
      unwrap(arrow::json::ArrayFromJSONString(arrow::struct_(fields), json))));
}

/// The rows as JSON objects, one after another.
inline std::string text_of(const Answer& answer) {
  Bytes text = Bytes::unlimited();
  arrow::TableBatchReader batches(*answer.rows);
  while (const auto batch = unwrap(batches.Next())) {
    const auto encoder = JsonEncoder::of_rows(*batch);
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) encoder->append_json(row, text);
  }
  return std::string(text.view());
}

inline std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

/// The sandboxes' children that this process has.
inline std::vector<pid_t> children() {
  const std::string words = fmt("_sandbox{0}{1}{0}", '\0', getpid());
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    if (contents_of(entry.path() / "cmdline").find(words) == std::string::npos) continue;
    found.push_back(std::stoi(name));
  }
  return found;
}

/// `orders` and `user-events` are granted. `payroll` is given to the sandbox too, but is not.
class SandboxTest : public testing::Test {
 protected:
  SandboxTest() {
    const arrow::FieldVector order{arrow::field("region", arrow::utf8()),
                                   arrow::field("amount", arrow::int64())};
    add("orders",
        {batch_of(order, R"([["eu", 1], ["us", 2]])"), batch_of(order, R"([["eu", 4]])")});
    add("user-events", {batch_of({order[0]}, R"([["us"]])")});
    add("payroll", {batch_of({arrow::field("salary", arrow::int64())}, "[[9]]")});
  }

  /// It has the last batch's columns.
  void add(const std::string& name, const arrow::RecordBatchVector& batches) {
    const SegmentStore store;
    std::erase_if(tables, [&](const SandboxTable& table) { return table.name == name; });
    tables.push_back({.name = name, .input = {.schema = batches.back()->schema()}});
    for (const auto& batch : batches) tables.back().segments.push_back(store.add(*batch));
  }

  void limit(const SandboxLimits& limits) { sandbox = std::make_unique<Sandbox>(limits); }

  Answer answer(const std::string& text, const Call::Options& options = {}) {
    Call call(options);
    return sandbox->run(sandbox->inspect(text, granted, call), tables, call);
  }

  std::string rows(const std::string& text) { return text_of(answer(text)); }
  auto running(const std::string& text) {
    return [this, text] { answer(text); };
  }

  /// Of a query that fails.
  std::string message(const std::string& text) {
    try {
      return "no error: " + rows(text);
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::unique_ptr<Sandbox> sandbox = std::make_unique<Sandbox>();
  std::vector<std::string> granted{"orders", "user-events"};
  std::vector<SandboxTable> tables;
};

}  // namespace streammill::sql
