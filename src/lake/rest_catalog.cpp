#include "lake/rest_catalog.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "lake/json_text.h"
#include "lake/rest_client.h"
#include "lake/rest_requests.h"

namespace streammill::lake {
namespace {

using nlohmann::json;
using Namespace = std::vector<std::string>;

constexpr int bad_request = 400;
constexpr int conflict = 409;
constexpr std::size_t max_namespace_levels = 32;
/// Vended keys are renewed this long before they expire.
constexpr Duration key_margin = std::chrono::minutes(1);

bool succeeded(const HttpReply& reply) { return reply.status / 100 == 2; }

[[noreturn]] void refuse_malformed(std::string_view action) {
  throw Error(ErrorCode::storage,
              fmt("the catalog's answer to the request to {} is not Iceberg's. Check its address "
                  "in `streammill catalog show`, and any proxy in front of it.",
                  action));
}

/// What came with a table, for reaching its files.
struct Grant {
  /// Where its files go, without a scheme.
  std::vector<std::string> folders;
  Properties config;
  /// By the prefix of the locations that each is for, without a scheme.
  std::map<std::string, Properties> credentials;
};

/// s3:// and s3a:// are one store. A prefix that is a scheme alone stands for all of it.
std::string without_scheme(const std::string& location) {
  const std::size_t end = location.find("://");
  return end == std::string::npos ? "" : location.substr(end + 3);
}

Grant grant_of(const json& result, const Metadata& metadata) {
  Grant grant{.config = strings_in(result, "config")};
  for (const std::string& folder : {metadata.location, metadata.property("write.data.path"),
                                    metadata.property("write.metadata.path")}) {
    if (is_on_s3(folder))
      grant.folders.push_back(without_scheme(without_end_slashes(folder) + '/'));
  }
  for (const json& credential : result.value("storage-credentials", json::array())) {
    const auto prefix = credential.at("prefix").get<std::string>();
    if (!prefix.starts_with("s3")) continue;
    grant.credentials[without_scheme(prefix)] = strings_in(credential, "config");
  }
  return grant;
}

/// How closely a grant is tied to a file: 0 if not at all. A table's own folder comes first.
std::pair<std::size_t, std::size_t> closeness(const Grant& grant, const std::string& file) {
  std::pair<std::size_t, std::size_t> best;
  for (const std::string& folder : grant.folders) {
    if (file.starts_with(folder)) best.first = std::max(best.first, folder.size());
  }
  for (const auto& [prefix, settings] : grant.credentials) {
    if (file.starts_with(prefix)) best.second = std::max(best.second, prefix.size() + 1);
  }
  return best;
}

bool expires_soon(const RemoteAccess& access, TimePoint now) {
  const std::string text = access.get("s3.session-token-expires-at-ms");
  std::int64_t expiry = std::numeric_limits<std::int64_t>::max();
  std::from_chars(text.data(), text.data() + text.size(), expiry);
  return expiry < (now + key_margin).time_since_epoch().count();
}

class Client final : public Catalog {
 public:
  Client(AccessSource source, std::shared_ptr<Clock> clock)
      : rest_(std::move(source)), clock_(std::move(clock)) {}

  std::vector<TableName> tables(Call& call) override {
    std::set<TableName> found;
    try {
      list_below({}, found, call);
    } catch (const json::exception&) {
      refuse_malformed("list its tables");
    }
    return {found.begin(), found.end()};
  }

  MetadataPointer load(const TableName& name, const MetadataPointer& known, Call& call) override {
    HttpRequest request{.url = path_of(name, call)};
    if (const std::string tag = tag_of(name, known); !tag.empty()) {
      request.headers = {{"if-none-match", tag}};
    }
    const HttpReply reply = rest_.send(request, call);
    if (reply.status == 304 && known) return known;
    if (RestClient::is_not_found(reply)) return nullptr;
    const std::string action = fmt("load {}", in_quotes(name.text()));
    if (!succeeded(reply)) rest_.refuse(reply, action);
    return accept(name, reply, known, action);
  }

  MetadataPointer create(const TableName& name, const Definition& definition, Call& call) override {
    make_namespace(name.levels, call);
    // Sent twice, it only meets its own table.
    const HttpReply reply =
        rest_.send({.method = "POST",
                    .url = fmt("namespaces/{}/tables", rest_.encoded(name.levels, call)),
                    .body = create_request(name, definition)},
                   call);
    if (reply.status == conflict) throw table_exists(name);
    const std::string action = fmt("create {}", in_quotes(name.text()));
    if (!succeeded(reply)) {
      // Some catalogs report a lost race as a failure of their own.
      if (may_pass(reply.status) && load(name, nullptr, call)) throw table_exists(name);
      rest_.refuse(reply, action);
    }
    return accept(name, reply, nullptr, action);
  }

  MetadataPointer commit(const TableName& name, const Metadata& base, const Update& update,
                         Call& call) override {
    const HttpReply reply = rest_.send({.method = "POST",
                                        .url = path_of(name, call),
                                        .body = commit_request(name, base, update, clock_->now()),
                                        .repeatable = false},
                                       call);
    if (reply.status == conflict || RestClient::is_not_found(reply) ||
        (reply.status == bad_request && is_overtaken(name, update, call))) {
      throw table_changed(name);
    }
    const std::string action = fmt("commit to {}", in_quotes(name.text()));
    try {
      if (!succeeded(reply)) rest_.refuse(reply, action);
      return accept(name, reply, nullptr, action);
    } catch (const Error& error) {
      throw_with_outcome(error, reply);
    }
  }

  bool drop(const TableName& name, Call& call) override {
    const HttpReply reply = rest_.send({.method = "DELETE",
                                        .url = path_of(name, call) + "?purgeRequested=false",
                                        .repeatable = false},
                                       call);
    if (succeeded(reply) || RestClient::is_not_found(reply)) return succeeded(reply);
    try {
      rest_.refuse(reply, fmt("drop {}", in_quotes(name.text())));
    } catch (const Error& error) {
      throw_with_outcome(error, reply);
    }
  }

  RemoteAccess storage_access(const std::string& location, bool refused, Call& call) {
    const std::string file = without_scheme(location);
    RemoteAccess access = rest_.access(call, refused);
    const std::optional<TableName> owner = apply_grant(access, file);
    if (!owner || (!refused && !expires_soon(access, clock_->now()))) return access;
    load(*owner, nullptr, call);
    access = rest_.access(call);
    apply_grant(access, file);
    return access;
  }

 private:
  struct Seen {
    std::string file;
    std::string tag;
    Grant grant;
  };
  struct Tables {
    std::mutex mutex;
    /// A dropped table stays, as its files may yet be removed.
    std::map<TableName, Seen> seen;
  };

  /// Only a refusal of the request itself proves that nothing changed. A 404 that gets here is
  /// from a proxy, which may have tried another server first.
  [[noreturn]] static void throw_with_outcome(const Error& error, const HttpReply& reply) {
    if (reply.status / 100 == 4 && reply.status != 404 && reply.status != 408) throw Error(error);
    throw Error(ErrorCode::commit_unknown,
                fmt("cannot tell whether the change was made: {}", error.what()));
  }

  /// A commit to another branch takes our sequence number, and breaks no requirement. Catalogs on
  /// Iceberg before 1.11 then call the request invalid.
  bool is_overtaken(const TableName& name, const Update& update, Call& call) {
    const MetadataPointer now = update.snapshot ? load(name, nullptr, call) : nullptr;
    return now && now->last_sequence >= update.snapshot->sequence;
  }

  std::string path_of(const TableName& name, Call& call) {
    return fmt("namespaces/{}/tables/{}", rest_.encoded(name.levels, call), url_encoded(name.name));
  }

  std::string tag_of(const TableName& name, const MetadataPointer& known) {
    Tables& tables = tables_.get();
    const std::scoped_lock lock(tables.mutex);
    const auto found = tables.seen.find(name);
    const bool applies = known && found != tables.seen.end() && found->second.file == known->file;
    return applies ? found->second.tag : "";
  }

  /// Reads a LoadTableResult or a CommitTableResponse.
  MetadataPointer accept(const TableName& name, const HttpReply& reply, MetadataPointer metadata,
                         std::string_view action) {
    try {
      const json result = parse_json(reply.body);
      const json& document = result.at("metadata");
      const json place = result.value("metadata-location", json());
      const std::string file = place.is_string() ? place.get<std::string>() : new_uuid();
      if (!metadata || metadata->file != file) {
        metadata = std::make_shared<const Metadata>(Metadata::from_json(document, file));
      }
      Grant grant = grant_of(result, *metadata);
      Tables& tables = tables_.get();
      const std::scoped_lock lock(tables.mutex);
      Seen& seen = tables.seen[name];
      seen.file = file;
      seen.tag = reply.header("etag");
      // The answer to a commit repeats no keys.
      if (!grant.config.empty() || !grant.credentials.empty()) seen.grant = std::move(grant);
      return metadata;
    } catch (const json::exception&) {
      refuse_malformed(action);
    }
  }

  /// Returns the table whose grant it was.
  std::optional<TableName> apply_grant(RemoteAccess& access, const std::string& file) {
    Tables& tables = tables_.get();
    const std::scoped_lock lock(tables.mutex);
    const auto rank = [&](const auto& table) { return closeness(table.second.grant, file); };
    const auto best = std::ranges::max_element(tables.seen, {}, rank);
    if (best == tables.seen.end() || rank(*best) == closeness({}, file)) return {};
    overlay(access, best->second.grant.config);
    // Prefixes of one file come shortest first.
    for (const auto& [prefix, settings] : best->second.grant.credentials) {
      if (file.starts_with(prefix)) overlay(access, settings);
    }
    return best->first;
  }

  /// Failures are left for the creation of the table to meet, which says best what is wrong.
  void make_namespace(const Namespace& levels, Call& call) {
    const std::string path = "namespaces/" + rest_.encoded(levels, call);
    if (rest_.send({.url = path}, call).status != 404) return;
    if (levels.size() > 1) make_namespace({levels.begin(), levels.end() - 1}, call);
    json body = json::object();
    body["namespace"] = levels;
    body["properties"] = json::object();
    const HttpReply reply =
        rest_.send({.method = "POST", .url = "namespaces", .body = json_text(body)}, call);
    if (reply.status == 403) {
      rest_.refuse(reply, fmt("create the namespace {}", in_quotes(join(levels, "."))));
    }
  }

  /// The `member` of every page. A first page with a status in `none` counts as empty.
  json pages(const std::string& query, const char* member, std::initializer_list<int> none,
             Call& call) {
    json all = json::array();
    std::set<std::string> tokens;
    for (std::string token; tokens.insert(token).second;) {
      const HttpReply reply = rest_.send({.url = query + "pageToken=" + url_encoded(token)}, call);
      const bool is_none = std::ranges::count(none, reply.status) > 0 &&
                           (reply.status != 404 || RestClient::is_not_found(reply));
      if (is_none && token.empty()) return all;
      if (!succeeded(reply)) rest_.refuse(reply, "list its tables");
      const json page = parse_json(reply.body);
      for (const json& item : page.value(member, json::array())) all.push_back(item);
      const json next = page.value("next-page-token", json());
      token = next.is_null() ? "" : next.get<std::string>();
      if (token.empty()) return all;
    }
    refuse_malformed("list its tables");
  }

  void list_below(const Namespace& parent, std::set<TableName>& found, Call& call) {
    // A namespace may have gone, or be closed to this user, and some catalogs have one level only.
    const json children = parent.empty()
                              ? pages("namespaces?", "namespaces", {}, call)
                              : pages(fmt("namespaces?parent={}&", rest_.encoded(parent, call)),
                                      "namespaces", {400, 403, 404, 406, 501}, call);
    for (const json& child : children) {
      const auto levels = child.get<Namespace>();
      if (levels.size() <= parent.size() || levels.size() > max_namespace_levels) continue;
      for (const json& table : pages(fmt("namespaces/{}/tables?", rest_.encoded(levels, call)),
                                     "identifiers", {403, 404}, call)) {
        found.insert({.levels = levels, .name = table.at("name").get<std::string>()});
      }
      list_below(levels, found, call);
    }
  }

  RestClient rest_;
  std::shared_ptr<Clock> clock_;
  ProcessLocal<Tables> tables_;
};

}  // namespace

RestCatalog rest_catalog(AccessSource source, std::shared_ptr<Clock> clock) {
  const auto client = std::make_shared<Client>(std::move(source), std::move(clock));
  return {.catalog = client,
          .storage = [client](const std::string& location, bool refused, Call& call) {
            return client->storage_access(location, refused, call);
          }};
}

}  // namespace streammill::lake
