// Instruments: base/wire codec/builders codec/record/*
// Instruments: codec/protobuf/*coder codec/protobuf/meanings codec/protobuf/p* codec/protobuf/wire
// Links: protobuf absl_log_internal_check_op absl_log_internal_message absl_log_internal_nullguard
#include "codec/protobuf/proto_file.h"
#include "codec_properties.h"

namespace streammill {
namespace {

constexpr std::string_view schema = R"(
  syntax = "proto2";
  import "confluent/type/decimal.proto";
  import "google/protobuf/duration.proto";
  import "google/protobuf/field_mask.proto";
  import "google/protobuf/struct.proto";
  import "google/protobuf/timestamp.proto";
  import "google/protobuf/wrappers.proto";
  import "google/type/timeofday.proto";
  enum Size { SMALL = 0; LARGE = -2; }
  message Scalars {
    optional double a = 1; optional float b = 2; optional int64 c = 3; optional uint64 d = 4;
    optional int32 e = 5; optional fixed32 f = 6; optional bool g = 7; optional bytes h = 8;
    optional string i = 9 [default = "x"]; optional sint32 j = 10; optional Size k = 11;
    repeated sint64 l = 12 [packed = true]; repeated Size m = 13; optional Scalars n = 14;
  }
  message Nested {
    message Part { required int32 id = 1; repeated string tags = 2; optional Nested back = 3; }
    optional Part one = 1; repeated Part many = 2;
    map<string, Nested> named = 3; map<sint32, bytes> numbered = 4; map<bool, Size> flags = 5;
    oneof choice { Part part = 6; string text = 7; Nested self = 8; }
    optional group Old = 9 { optional int32 x = 1; optional Nested back = 2; }
    optional int32 far = 100000;
  }
  message Known {
    optional google.protobuf.Timestamp a = 1; repeated google.protobuf.Duration b = 2;
    optional google.protobuf.StringValue c = 3; map<int32, google.protobuf.FloatValue> d = 4;
    optional google.protobuf.Struct e = 5; optional google.protobuf.Value f = 6;
    optional google.protobuf.FieldMask g = 7; optional confluent.type.Decimal h = 8;
    optional google.type.TimeOfDay i = 9; optional Known j = 10;
  })";

/// Ends the run if it fails, which would otherwise count as refusing each input.
std::vector<std::shared_ptr<const RecordCodec>> make_codecs() noexcept {
  const ProtoFile file({.content = std::string(schema)});
  return {file.codec("Scalars"), file.codec("Nested"), file.codec("Known")};
}

}  // namespace

void fuzz(std::string_view input) {
  static const auto codecs = make_codecs();
  if (input.empty()) return;
  require_round_trip(*codecs[static_cast<std::uint8_t>(input[0]) % codecs.size()], input.substr(1));
}

}  // namespace streammill
