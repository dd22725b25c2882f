#include "lake/s3_store.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "config/reference.h"
#include "lake/inventory.h"
#include "lake/s3_xml.h"
#include "net/aws.h"
#include "net/aws_host.h"

namespace streammill::lake {
namespace {

/// The most that S3 takes in one request.
constexpr std::size_t max_object_bytes = 5 * gibibyte;
constexpr std::size_t max_signers = 64;
constexpr Duration silence = std::chrono::seconds(30);
constexpr auto refused_keys = std::to_array<std::string_view>(
    {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken",
     "TokenRefreshRequired", "RequestTimeTooSkewed", "AuthorizationHeaderMalformed"});

struct Object {
  /// As it was spelled, such as s3a://bucket/
  std::string root;
  std::string bucket;
  /// Not percent-encoded.
  std::string key;
};

Object object_at(const std::string& location) {
  const std::size_t begin = location.find("://") + 3;
  const std::size_t end = std::min(location.find('/', begin), location.size());
  Object object{.root = location.substr(0, end) + '/',
                .bucket = location.substr(begin, end - begin),
                .key = location.substr(std::min(end + 1, location.size()))};
  // It may become part of a host name.
  if (is_valid_name(object.bucket)) return object;
  throw Error(ErrorCode::unsupported_table,
              fmt("the table's location {} names no bucket. Make the table in a warehouse such as "
                  "s3://bucket/lake.",
                  in_quotes(location)));
}

std::string url_of(const Object& object, const RemoteAccess& access, const std::string& region) {
  std::string endpoint = without_end_slashes(aws_endpoint("s3", access.get("s3.endpoint")));
  // A name with a dot does not match Amazon's certificate.
  bool in_host = object.bucket.find_first_of("._") == std::string::npos &&
                 access.get("s3.path-style-access") != "true";
  if (endpoint.empty()) {
    endpoint = "https://" + aws_host("s3", region);
  } else {
    in_host = access.get("s3.force-virtual-addressing") == "true";
  }
  std::string url = in_host ? endpoint.insert(endpoint.find("://") + 3, object.bucket + '.')
                            : fmt("{}/{}", endpoint, object.bucket);
  if (object.key.empty()) return in_host ? url + '/' : url;
  for (const std::string& segment : split(object.key, '/')) url += '/' + url_encoded(segment);
  return url;
}

bool refuses_keys(const HttpReply& reply) {
  return reply.status == 401 ||
         std::ranges::count(refused_keys, xml_element(reply.body, "Code")) > 0;
}

[[noreturn]] void refuse(const HttpReply& reply, std::string_view action, const Object& object,
                         const RemoteAccess& access) {
  const std::string location = object.root + object.key;
  const std::string code = xml_element(reply.body, "Code");
  if (code == "NoSuchKey") throw MissingFile(location);
  if (reply.status == 416) throw ShortFile(location);
  if (code == "NoSuchBucket") {
    throw Error(ErrorCode::invalid_config,
                fmt("S3 has no bucket {}. Create it, or check warehouse and s3.endpoint in "
                    "`streammill catalog show`.",
                    in_quotes(object.bucket)));
  }
  const std::string said =
      fmt("S3 refused to {} '{}' with {}", action, printable(location),
          access.quote(code.empty() ? fmt("HTTP status {}", reply.status)
                                    : fmt("{}: {}", code, xml_element(reply.body, "Message"))));
  if (refuses_keys(reply)) {
    throw Error(ErrorCode::authentication,
                fmt("{} Check s3.access-key-id, s3.secret-access-key, s3.region and this "
                    "machine's clock.",
                    said));
  }
  if (reply.status == 403) {
    throw Error(ErrorCode::authorization,
                fmt("{} Ask for the rights to get, put, delete and list objects there.", said));
  }
  throw Error(ErrorCode::storage, fmt("{} {}", said,
                                      may_pass(reply.status) ? "Try again when it is well."
                                                             : "Check s3.endpoint and s3.region."));
}

std::shared_ptr<const AwsSigner> new_signer(AwsIdentity identity) {
  try {
    return std::make_shared<AwsSigner>(identity);
  } catch (const Error&) {
    if (!identity.region.empty()) {
      throw Error(ErrorCode::invalid_config,
                  fmt("{} is not an AWS region. Set s3.region to one such as us-east-1.",
                      in_quotes(identity.region)));
    }
  }
  // Other stores take any region, and Amazon's answer names the bucket's.
  identity.region = "us-east-1";
  return std::make_shared<AwsSigner>(identity);
}

void sign(HttpRequest& request, const AwsSigner& signer) {
  try {
    signer.sign(request, "s3");
  } catch (const Error& error) {
    throw Error(error.code(),
                "found no credentials for S3. Set s3.access-key-id and s3.secret-access-key with "
                "`streammill catalog set`, or sign in as you would for the AWS command line.");
  }
}

/// A catalog may say how S3 is to encrypt a table's new files.
void ask_for_encryption(HttpRequest& request, const RemoteAccess& access) {
  static const std::map<std::string, std::string> algorithms{
      {"s3", "AES256"}, {"kms", "aws:kms"}, {"dsse-kms", "aws:kms:dsse"}};
  const std::string type = lower_case(access.get("s3.sse.type"));
  if (type.empty() || type == "none") return;
  if (!algorithms.contains(type)) {
    throw Error(ErrorCode::unsupported_table,
                fmt("the catalog wants files encrypted by s3.sse.type {}, and streammill has only "
                    "s3, kms and dsse-kms. Write to another warehouse.",
                    in_quotes(type)));
  }
  request.headers.emplace_back("x-amz-server-side-encryption", algorithms.at(type));
  if (const std::string key = access.get("s3.sse.key"); type != "s3" && !key.empty()) {
    request.headers.emplace_back("x-amz-server-side-encryption-aws-kms-key-id", key);
  }
}

class S3Store final : public InventoriedStore {
 public:
  explicit S3Store(StorageAccess access) : access_(std::move(access)) {}

  void write(const std::string& location, std::string_view bytes, Call& call) override {
    if (bytes.size() > max_object_bytes) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt("a file on S3 is at most {}. Lower the table's write.target-file-size-bytes.",
                      format_bytes(max_object_bytes)));
    }
    send("write", object_at(location), {.method = "PUT", .body = std::string(bytes)}, call);
  }

  /// A file is durable once S3 has answered.
  void sync(std::span<const std::string>, Call&) override {}

  std::shared_ptr<arrow::Buffer> read(const std::string& location, std::optional<ByteRange> range,
                                      Call& call) override {
    HttpRequest request{.max_reply_bytes = max_object_bytes};
    if (range) {
      if (range->offset < 0 || range->size < 0) throw ShortFile(location);
      if (range->size == 0) return arrow::Buffer::FromString("");
      const auto last = static_cast<std::uint64_t>(range->offset) + range->size - 1;
      request.headers = {{"range", fmt("bytes={}-{}", range->offset, last)}};
    }
    HttpReply reply = send("read", object_at(location), std::move(request), call);
    if (range) {
      const auto size = static_cast<std::size_t>(range->size);
      if (reply.status != 206) {
        reply.body.erase(0, static_cast<std::size_t>(range->offset));
        reply.body.resize(std::min(reply.body.size(), size));
      }
      if (reply.body.size() != size) throw ShortFile(location);
    }
    return arrow::Buffer::FromString(std::move(reply.body));
  }

  void remove(const std::string& location, Call& call) override {
    const Object object = object_at(location);
    // Without a key it would be the bucket.
    if (object.key.empty()) return;
    try {
      send("remove", object, {.method = "DELETE"}, call);
    } catch (const MissingFile&) {
      return;
    }
  }

  std::vector<std::string> list(const std::string& folder, Call& call) override {
    std::vector<std::string> found;
    for (StoredFile& file : inventory(folder, call)) found.push_back(std::move(file.location));
    std::ranges::sort(found);
    return found;
  }

  std::vector<StoredFile> inventory(const std::string& folder, Call& call) override {
    const Object object = object_at(folder.ends_with('/') ? folder : folder + '/');
    std::vector<StoredFile> found;
    for (std::string token;;) {
      const std::string query =
          fmt("?{}list-type=2&prefix={}",
              token.empty() ? "" : fmt("continuation-token={}&", url_encoded(token)),
              url_encoded(object.key));
      const std::string page = send("list", object, {}, call, query).body;
      add_listed_files(page, object.root, found);
      const bool has_more = xml_element(page, "IsTruncated") == "true";
      const std::string previous = std::exchange(token, xml_element(page, "NextContinuationToken"));
      if (page.find("</ListBucketResult>") == std::string::npos ||
          (has_more && (token.empty() || token == previous))) {
        throw Error(ErrorCode::storage, fmt("S3 did not list all of {}. Check that s3.endpoint is "
                                            "a server that has ListObjectsV2.",
                                            in_quotes(folder)));
      }
      if (!has_more) return found;
    }
  }

 private:
  struct Known {
    std::mutex mutex;
    /// By all that their identities hold.
    std::map<std::string, std::shared_ptr<const AwsSigner>> signers;
    /// Of the buckets that said theirs is another.
    std::map<std::string, std::string> regions;
  };

  /// The reply is a success. With a `query`, the request goes to the bucket.
  HttpReply send(std::string_view action, const Object& object, HttpRequest request, Call& call,
                 const std::string& query = "") {
    if (request.method != "GET") request.headers = {{"content-type", "application/octet-stream"}};
    request.patience = silence;
    const auto headers = request.headers;
    RemoteAccess access = access_(object.root + object.key, false, call);
    for (bool renewed = false, moved = false, stalled = false;;) {
      const std::shared_ptr<const AwsSigner> signing = signer(access, object.bucket, renewed);
      const Object target = query.empty() ? object : Object{.bucket = object.bucket};
      request.url = url_of(target, access, signing->region()) + query;
      request.headers = headers;
      if (request.method == "PUT") ask_for_encryption(request, access);
      request.tls = access.s3_tls;
      sign(request, *signing);
      HttpReply reply = send_patiently(http_, request, "S3", call);
      if (reply.status / 100 == 2) return reply;

      std::string region = reply.header("x-amz-bucket-region");
      if (region.empty()) region = xml_element(reply.body, "Region");
      if (!region.empty() && region != signing->region() && !std::exchange(moved, true)) {
        const std::scoped_lock lock(known_.get().mutex);
        known_.get().regions[object.bucket] = region;
      } else if ((refuses_keys(reply) || reply.status == 403) && !std::exchange(renewed, true)) {
        access = access_(object.root + object.key, true, call);
      } else if (xml_element(reply.body, "Code") != "RequestTimeout" ||
                 std::exchange(stalled, true)) {
        // An upload that stalled gets a 400, and yet may be sent again.
        reply.body = signing->redacted(reply.body);
        refuse(reply, action, object, access);
      }
    }
  }

  std::shared_ptr<const AwsSigner> signer(const RemoteAccess& access, const std::string& bucket,
                                          bool afresh) {
    AwsIdentity identity{.region = access.get("s3.region"),
                         .access_key_id = access.get("s3.access-key-id"),
                         .secret_access_key = access.get("s3.secret-access-key"),
                         .session_token = access.get("s3.session-token"),
                         .profile = access.get("s3.profile-name")};
    if (identity.region.empty()) identity.region = access.get("client.region");
    Known& known = known_.get();
    const std::scoped_lock lock(known.mutex);
    if (known.regions.contains(bucket)) identity.region = known.regions.at(bucket);
    if (known.signers.size() >= max_signers) known.signers.clear();
    auto& signing =
        known.signers[fmt("{}\n{}\n{}\n{}\n{}", identity.region, identity.access_key_id,
                          identity.secret_access_key, identity.session_token, identity.profile)];
    if (!signing || afresh) signing = new_signer(identity);
    return signing;
  }

  StorageAccess access_;
  HttpClient http_;
  ProcessLocal<Known> known_;
};

}  // namespace

StorageAccess fixed_storage_access(AccessSource source) {
  struct Resolved {
    std::mutex mutex;
    std::optional<RemoteAccess> access;
  };
  return [source = std::move(source), local = std::make_shared<ProcessLocal<Resolved>>()](
             const std::string&, bool refused, Call&) {
    Resolved& resolved = local->get();
    const std::scoped_lock lock(resolved.mutex);
    if (!resolved.access || refused) resolved.access = source();
    return *resolved.access;
  };
}

bool is_on_s3(std::string_view location) {
  return location.starts_with("s3://") || location.starts_with("s3a://") ||
         location.starts_with("s3n://");
}

std::shared_ptr<FileStore> s3_store(StorageAccess access) {
  return std::make_shared<S3Store>(std::move(access));
}

}  // namespace streammill::lake
