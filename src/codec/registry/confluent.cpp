#include "codec/registry/confluent.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/backoff.h"
#include "base/json.h"
#include "base/text.h"

namespace streammill {
namespace {

using Json = nlohmann::json;

constexpr int no_subject = 40401;
constexpr int no_version = 40402;
constexpr int no_schema = 40403;
constexpr int not_permitted = 42205;

constexpr Duration retry_patience = std::chrono::seconds(3);
constexpr std::size_t most_references = 1000;

struct Reply {
  int status = 0;
  /// Discarded if it is not JSON.
  Json body;
  /// For errors, without secrets: who answered, and its status and message.
  std::string registry;
  std::string said;

  [[nodiscard]] std::int64_t number(const char* name) const {
    const auto found = body.find(name);
    return found != body.end() && found->is_number_integer() ? found->get<std::int64_t>() : 0;
  }
  [[nodiscard]] bool says_missing() const {
    const std::int64_t code = number("error_code");
    return status == 404 && (code == no_subject || code == no_version || code == no_schema);
  }
};

bool may_pass(int status) { return status >= 500 || status == 408 || status == 429; }

/// Each of the URLs that commas join, without a slash at its end.
std::vector<std::string> replicas_in(std::string_view urls) {
  std::vector<std::string> bases;
  while (true) {
    const std::string_view url = urls.substr(0, urls.find(",http"));
    bases.emplace_back(url.substr(0, url.find_last_not_of('/') + 1));
    if (url.size() == urls.size()) return bases;
    urls.remove_prefix(url.size() + 1);
  }
}

[[noreturn]] void refuse(const Reply& reply) {
  std::string_view remedy = "Try again later, or ask its administrator.";
  if (reply.status == 401) {
    remedy =
        "Check schema_registry_username and schema_registry_password, or schema_registry_token.";
  } else if (reply.status == 403) {
    remedy = "Ask its administrator for the right to the topic's subjects.";
  } else if (reply.number("error_code") == not_permitted) {
    remedy = "Ask its administrator to register the schema, or to set the mode to READWRITE.";
  } else if (!may_pass(reply.status)) {
    remedy =
        "That is not how a schema registry answers. Check schema_registry_url, with its "
        "scheme, port and path.";
  }
  throw Error(ErrorCode::registry, fmt("{} answered {}. {}", reply.registry, reply.said, remedy));
}

std::string_view remedy_for(const HttpFailure& failure, const HttpRequest& request) {
  if (failure.code() == ErrorCode::tls) {
    return "Check schema_registry_ssl_ca_location, that it speaks https, and whether it wants a "
           "client certificate.";
  }
  // Under TLS 1.3, a server that wants a certificate hangs up only after the handshake.
  if (lower_case(request.url).starts_with("https:")) {
    return "Check schema_registry_url, that it is running, and whether it wants a client "
           "certificate.";
  }
  return "Check schema_registry_url, and that it is running.";
}

Format format_in(const Json& schema) {
  const std::string type = text_of(schema, "schemaType");
  if (type.empty() || type == "AVRO") return Format::avro;
  if (type == "PROTOBUF") return Format::protobuf;
  if (type == "JSON") return Format::json;
  throw Error(ErrorCode::invalid_schema,
              fmt("its type is {}, not Avro, Protobuf or JSON Schema.", in_quotes(type)));
}

/// Whether a version's data contract has its producers encrypt fields, or the whole payload.
bool encrypts(const Json& version) {
  const auto contract = version.find("ruleSet");
  if (contract == version.end()) return false;
  const std::string applier = text_of(*contract, "enableAt");
  if (!applier.empty() && applier != "ALL" && applier != "CLIENT") return false;
  const auto is_encryption = [](const Json& rule) {
    return text_of(rule, "type").starts_with("ENCRYPT") &&
           text_of(rule, "mode").starts_with("WRITE") && rule.value("disabled", Json()) != true;
  };
  return std::ranges::any_of(std::array{"domainRules", "encodingRules"}, [&](const char* phase) {
    const auto rules = contract->find(phase);
    return rules != contract->end() && std::ranges::any_of(*rules, is_encryption);
  });
}

class ConfluentStore final : public SchemaStore {
 public:
  explicit ConfluentStore(std::function<ConfluentAccess()> access) : access_(std::move(access)) {}

  std::optional<SchemaSource> fetch(const SchemaId& id, Call& call) override {
    const bool is_number = id.kind == SchemaId::Kind::confluent_number;
    if (is_number && id.number() > INT32_MAX) return std::nullopt;
    const Reply reply = ask(fmt("/schemas/{}/{}", is_number ? "ids" : "guids", id.text()), call);
    if (reply.says_missing()) return std::nullopt;
    // An older registry knows nothing of GUIDs.
    if (reply.status == 404 && !is_number) {
      if (!is_registry_) check(call);
      return std::nullopt;
    }
    SchemaSource source{.format = format_in(reply.body),
                        .text = schema_in(reply),
                        .rank = is_number ? id.number() : reply.number("id"),
                        .framed_by_confluent = true};
    add_references(reply.body, source, call);
    return source;
  }

  [[nodiscard]] std::vector<std::string> subjects_for(const std::string& topic,
                                                      Role role) const override {
    return {topic + (role == Role::key ? "-key" : "-value")};
  }

  std::optional<SchemaId> latest(const std::string& subject, Call& call) override {
    const Reply reply = ask(fmt("/subjects/{}/versions/latest", url_encoded(subject)), call);
    return id_for_writing(reply, subject);
  }

  std::optional<SchemaId> find(const std::string& subject, const SchemaSource& schema,
                               Call& call) override {
    const Reply reply = offer("/subjects/" + url_encoded(subject), subject, schema, call);
    return id_for_writing(reply, subject);
  }

  SchemaId add(const std::string& subject, const SchemaSource& schema, Call& call) override {
    return id_in(offer(fmt("/subjects/{}/versions", url_encoded(subject)), subject, schema, call));
  }

  std::string check(Call& call) override {
    const Reply reply = ask("/subjects", call);
    if (reply.status != 200 || !reply.body.is_array()) refuse(reply);
    is_registry_ = true;
    return fmt("{} has {}", reply.registry, counted(std::ssize(reply.body), "subject"));
  }

 private:
  /// A subject's version never changes, so each is fetched once for all that refer to it.
  struct Versions {
    std::mutex mutex;
    std::map<std::string, Json> by_path;
  };

  static std::string schema_in(const Reply& reply) {
    std::string text = text_of(reply.body, "schema");
    if (reply.status != 200 || text.empty()) refuse(reply);
    return text;
  }

  static SchemaId id_in(const Reply& reply) {
    const std::int64_t id = reply.number("id");
    if (reply.status != 200 || id <= 0 || id > INT32_MAX) refuse(reply);
    return SchemaId::of_number(static_cast<std::uint32_t>(id));
  }

  static std::optional<SchemaId> id_for_writing(const Reply& reply, const std::string& subject) {
    if (reply.says_missing()) return std::nullopt;
    if (!encrypts(reply.body)) return id_in(reply);
    throw Error(ErrorCode::invalid_schema,
                fmt("subject {} has a rule that encrypts, which streammill cannot apply, so its "
                    "secrets would go out in the clear. Nothing was written. Write with "
                    "Confluent's serializers.",
                    in_quotes(subject)));
  }

  void add_references(const Json& schema, SchemaSource& source, Call& call) {
    for (std::deque<Json> pending(1, schema); !pending.empty(); pending.pop_front()) {
      const auto references = pending.front().find("references");
      if (references == pending.front().end() || !references->is_array()) continue;
      for (const Json& reference : *references) {
        const std::string name = text_of(reference, "name");
        if (source.references.contains(name)) continue;
        if (source.references.size() == most_references) {
          throw Error(ErrorCode::invalid_schema,
                      fmt("it refers to more than {} others.", with_commas(most_references)));
        }
        source.references[name] =
            text_of(pending.emplace_back(version_of(reference, call)), "schema");
      }
    }
  }

  Json version_of(const Json& reference, Call& call) {
    const std::string subject = text_of(reference, "subject");
    const auto version = reference.find("version");
    const bool is_fixed = version != reference.end() && version->is_number_unsigned();
    const std::string number = is_fixed ? version->dump() : "latest";
    const std::string path =
        fmt("/subjects/{}/versions/{}?deleted=true", url_encoded(subject), number);
    Versions& versions = versions_.get();
    if (const std::scoped_lock lock(versions.mutex); versions.by_path.contains(path)) {
      return versions.by_path.at(path);
    }
    const Reply reply = ask(path, call);
    if (reply.says_missing()) {
      throw Error(ErrorCode::invalid_schema,
                  fmt("it refers to version {} of subject {}, which the registry no longer has.",
                      number, in_quotes(subject)));
    }
    schema_in(reply);
    const std::scoped_lock lock(versions.mutex);
    if (is_fixed) versions.by_path.emplace(path, reply.body);
    return reply.body;
  }

  Reply offer(const std::string& path, const std::string& subject, const SchemaSource& schema,
              Call& call) {
    Json body{{"schema", schema.text}};
    if (schema.format != Format::avro) {
      body["schemaType"] = schema.format == Format::json ? "JSON" : "PROTOBUF";
    }
    Reply reply = ask(path, call, body.dump());
    if (reply.number("error_code") == not_permitted) refuse(reply);
    if (reply.status != 409 && reply.status != 422) return reply;
    throw Error(
        ErrorCode::invalid_schema,
        fmt("{} refused {} for subject {} with {}. {}", reply.registry, schema.label,
            in_quotes(subject), reply.said,
            reply.status == 409
                ? "Make it compatible with the earlier versions, or use another subject."
                : "Correct it. One that imports other files must be registered with them."));
  }

  /// Every request here may be repeated: registering a schema again gives the same id.
  Reply ask(const std::string& path, Call& call, const std::string& body = "") {
    const ConfluentAccess access = access_();
    const std::vector<std::string> bases = replicas_in(access.url);
    HttpRequest request{.method = body.empty() ? "GET" : "POST",
                        .headers = access.headers,
                        .body = body,
                        .tls = access.tls,
                        .max_reply_bytes = 64 * mebibyte};
    request.headers.emplace_back("Accept",
                                 "application/vnd.schemaregistry.v1+json, application/json");
    if (!body.empty())
      request.headers.emplace_back("Content-Type", "application/vnd.schemaregistry.v1+json");
    Backoff backoff(call);
    for (std::size_t tries = 1, turn = last_answered_;; ++tries, ++turn) {
      const std::string& base = bases[turn % bases.size()];
      const bool ends_round = tries % bases.size() == 0;
      const auto gives_up = [&] { return ends_round && backoff.gives_up(retry_patience); };
      request.url = base + path;
      try {
        const HttpReply answer = http_.send(request, call);
        if (!may_pass(answer.status) || gives_up()) {
          last_answered_ = turn;
          return reply_of(answer, base, access);
        }
      } catch (const HttpFailure& failure) {
        if (failure.code() != ErrorCode::unreachable || gives_up()) {
          throw Error(ErrorCode::registry,
                      fmt("cannot reach the schema registry: {}. {}",
                          redacted(failure.what(), access.secrets), remedy_for(failure, request)));
        }
      }
      if (ends_round) backoff.wait();
    }
  }

  static Reply reply_of(const HttpReply& answer, const std::string& base,
                        const ConfluentAccess& access) {
    Reply reply{.status = answer.status,
                .body = Json::parse(answer.body, is_shallow, false),
                .registry = "the schema registry at " + printable(redacted(base, access.secrets))};
    std::string message = redacted(text_of(reply.body, "message"), access.secrets).substr(0, 600);
    std::ranges::replace(message, '\n', ' ');
    reply.said = fmt("HTTP status {}{}", answer.status,
                     message.empty() ? "" : fmt(" ({})", printable(message)));
    return reply;
  }

  /// Leaves out what is nested deeper than any reply needs, as copying it would recurse.
  static bool is_shallow(int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth < 8;
  }

  std::function<ConfluentAccess()> access_;
  HttpClient http_;
  ProcessLocal<Versions> versions_;
  std::atomic<bool> is_registry_ = false;
  /// Among the replicas, counted round.
  std::atomic<std::size_t> last_answered_ = 0;
};

}  // namespace

std::unique_ptr<SchemaStore> make_confluent_store(std::function<ConfluentAccess()> access) {
  return std::make_unique<ConfluentStore>(std::move(access));
}

}  // namespace streammill
