#pragma once

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/compare.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codec/record_codec.h"
#include "fuzz.h"
#include "message/message.h"

namespace streammill {

struct DecodedTwice {
  /// The payload, one passed over, and the payload again. Null if it will not decode.
  std::shared_ptr<arrow::RecordBatch> rows;
  std::string refusal;
};

inline DecodedTwice decode_twice(const RecordCodec& codec, std::string_view payload) {
  std::vector<char> padded(payload.size() + Message::padding, '\xFF');
  std::ranges::copy(payload, padded.begin());
  const auto budget = std::make_shared<MemoryBudget>(256 * mebibyte);
  const auto decoder = codec.decoder(std::vector(codec.fields().size(), true), budget);
  const auto reason = decoder->set(0, {padded.data(), payload.size()});
  require(decoder->set(2, {padded.data(), payload.size()}) == reason);
  auto rows = arrow::RecordBatch::Make(arrow::schema(codec.fields()), 3, decoder->finish(3));
  require(rows->ValidateFull().ok());
  for (const auto& column : rows->columns()) {
    require(column->IsNull(1) && (!reason || column->null_count() == 3));
    require(column->RangeEquals(0, 1, 2, column, arrow::EqualOptions().nans_equal(true)));
  }
  return {.rows = reason ? nullptr : rows, .refusal = reason.value_or("")};
}

/// Whatever decodes is valid Arrow, and is the same after it has been encoded and decoded again.
inline void require_round_trip(const RecordCodec& codec, std::string_view payload) {
  const auto rows = decode_twice(codec, payload).rows;
  if (!rows) return;
  Bytes encoded = Bytes::unlimited();
  try {
    codec.encoder(*rows)->encode(2, encoded);
  } catch (const Error& error) {
    // Reading checks no UUID in a string, and allows a few levels more.
    const std::string_view message = error.what();
    require(message.find("takes a UUID") != std::string_view::npos ||
            message.find("deeper than") != std::string_view::npos);
    return;
  }
  const auto [again, refusal] = decode_twice(codec, encoded.view());
  // How many such values are allowed goes by the payload's size, and ours may be the shorter.
  if (refusal.find("values that take no bytes") != std::string::npos) return;
  require(again && again->Equals(*rows, false, arrow::EqualOptions().nans_equal(true)));
}

}  // namespace streammill
