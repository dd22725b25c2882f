#include "broker/kinesis/kinesis_writer.h"

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>
#include <random>
#include <unordered_set>
#include <utility>

#include "base/backoff.h"
#include "base/base64.h"
#include "base/text.h"
#include "base/utf8.h"

namespace streammill::kinesis {
namespace {

using nlohmann::json;

constexpr std::size_t records_a_request = 500;
constexpr std::size_t bytes_a_request = 4 * mebibyte;
/// How far ahead it looks for records of other keys, to fill a request.
constexpr std::size_t most_pending = 5000;
constexpr std::ptrdiff_t longest_key = 256;

/// Kinesis keeps no order within a request, and may refuse any part of one. So a request holds at
/// most one record of a key, and is answered before the next goes.
class KinesisWriter final : public Writer {
 public:
  KinesisWriter(Api& api, Stream stream) : api_(&api), stream_(std::move(stream)) {}

  [[nodiscard]] std::optional<Error> objection(const MessageFields& message) const override {
    if (!message.value) {
      return Error(ErrorCode::invalid_argument,
                   "is a tombstone, which Kinesis has no form for. Leave such rows out.");
    }
    const std::string_view key = message.key.value_or("0123456789abcdef");
    if (key.empty() || !is_utf8(key) || characters_in(key) > longest_key) {
      return Error(ErrorCode::invalid_argument,
                   fmt("has a key that Kinesis cannot take. Make it text of 1 to {} characters.",
                       longest_key));
    }
    const std::size_t size = key.size() + message.value->size();
    if (size <= stream_.max_record_bytes) return std::nullopt;
    return Error(ErrorCode::limit_exceeded,
                 fmt("takes {}, over this stream's limit of {}. Make it smaller.",
                     format_bytes(size), format_bytes(stream_.max_record_bytes)));
  }

  [[nodiscard]] Kept kept() const override { return {.headers = false, .timestamps = false}; }

  [[nodiscard]] std::string warning() const override {
    if (!stream_.ignores_keys || !has_keys_) return {};
    return fmt(
        "Stream {} ignores keys in choosing shards, so readers may get a key's rows out of order. "
        "To keep it, set the stream's record distribution strategy to USER_PARTITION_KEY.",
        in_quotes(stream_.name));
  }

  void send(MessageBatch batch, Call& call) override {
    const auto owner = std::make_shared<const MessageBatch>(std::move(batch));
    for (const Message& message : owner->messages) {
      // Every record needs a key, and a random one spreads them over the shards.
      const auto key = message.key();
      has_keys_ = has_keys_ || key.has_value();
      pending_.push_back({.index = fates_.size(),
                          .key = key ? std::string(*key) : fmt("{:016x}", random_()),
                          .data = *message.value(),
                          .owner = owner});
      fates_.push_back(Fate::not_written);
    }
    put_until(most_pending, call);
  }

  void flush(Call& call) override { put_until(0, call); }

  std::vector<Fate> abandon(Duration /*patience*/) override { return fates_; }

 private:
  struct Record {
    std::size_t index = 0;
    std::string key;
    std::string_view data;
    std::shared_ptr<const MessageBatch> owner;
  };
  using Chosen = std::vector<std::list<Record>::iterator>;

  void put_until(std::size_t left, Call& call) {
    for (std::optional<Backoff> backoff; pending_.size() > left;) {
      call.check();
      if (call.expired()) {
        throw Error(ErrorCode::timeout,
                    fmt("the timeout passed after {}. Raise it.", format_duration(call.elapsed())));
      }
      const std::size_t before = pending_.size();
      const std::optional<Error> refusal = put(choose(), call);
      if (!refusal || pending_.size() < before) backoff.reset();
      if (!refusal) continue;
      if (!backoff) backoff.emplace(call);
      if (backoff->gives_up(transfer_patience.silent)) throw Error(*refusal);
      backoff->wait();
    }
  }

  Chosen choose() {
    Chosen chosen;
    std::unordered_set<std::string_view> keys;
    std::size_t bytes = 0;
    for (auto at = pending_.begin(); at != pending_.end(); ++at) {
      if (!keys.insert(at->key).second) continue;
      bytes += at->key.size() + at->data.size();
      if (chosen.size() == records_a_request || (bytes > bytes_a_request && !chosen.empty())) break;
      chosen.push_back(at);
    }
    return chosen;
  }

  void mark(const Chosen& chosen, Fate fate) {
    for (const auto& record : chosen) fates_[record->index] = fate;
  }

  json request(const Chosen& chosen, Call& call) {
    json records = json::array();
    for (const auto& record : chosen) {
      records.push_back({{"PartitionKey", record->key}, {"Data", to_base64(record->data)}});
    }
    AwsService::Retries retries = transfer_retries;
    retries.repeatable = false;
    mark(chosen, Fate::in_doubt);
    try {
      return api_->ask("PutRecords",
                       {{"StreamName", stream_.name}, {"Records", std::move(records)}}, retries,
                       call);
    } catch (const AwsError& error) {
      if (error.status() < 500) mark(chosen, Fate::not_written);
      throw;
    } catch (const HttpFailure& failure) {
      if (failure.stage() != HttpFailure::Stage::exchange) mark(chosen, Fate::not_written);
      throw;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::authentication) mark(chosen, Fate::not_written);
      throw;
    }
  }

  /// Returns why some records must be sent again, or throws if that would not help.
  std::optional<Error> put(const Chosen& chosen, Call& call) try {
    const json results = request(chosen, call).at("Records");
    if (results.size() != chosen.size()) throw api_->nonsense();
    std::optional<Error> refusal;
    bool is_final = false;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const json code = results.at(i).value("ErrorCode", json());
      fates_[chosen[i]->index] = code.is_null() ? Fate::written : Fate::not_written;
      if (code.is_null()) pending_.erase(chosen[i]);
      if (code.is_null() || is_final) continue;
      const std::string name = code.get<std::string>();
      const bool throttled = name == "ProvisionedThroughputExceededException";
      is_final = !throttled && name != "InternalFailure" && name != "KMSThrottlingException";
      refusal.emplace(ErrorCode::broker,
                      fmt("Kinesis refused records for {} with {}. {}", in_quotes(stream_.name),
                          printable(name),
                          throttled ? "Add shards, or write when fewer others do."
                                    : "Check the stream and its encryption key."));
    }
    if (is_final) throw Error(*refusal);
    return refusal;
  } catch (const json::exception&) {
    throw api_->nonsense();
  }

  Api* api_;
  Stream stream_;
  std::list<Record> pending_;
  std::vector<Fate> fates_;
  bool has_keys_ = false;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace

std::unique_ptr<Writer> open_writer(Api& api, const std::string& stream, Call& call) {
  return std::make_unique<KinesisWriter>(api, api.stream(stream, call));
}

}  // namespace streammill::kinesis
