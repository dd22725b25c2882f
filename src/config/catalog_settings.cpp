#include "config/catalog_settings.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "config/entries.h"
#include "config/field_values.h"
#include "config/home.h"
#include "config/profile_parser.h"
#include "config/reference.h"

namespace streammill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view web = "http https";

constexpr auto common_fields = std::to_array<Field>({
    {.name = "type", .kind = FieldKind::choice, .allowed = "sql rest"},
    {.name = "uri"},
    {.name = "warehouse"},
    {.name = "name"},
    {.name = "s3.endpoint", .kind = FieldKind::url, .allowed = web},
    {.name = "s3.region", .aliases = "client.region"},
    {.name = "s3.access-key-id", .aliases = "client.access-key-id"},
    {.name = "s3.secret-access-key",
     .kind = FieldKind::secret,
     .aliases = "client.secret-access-key"},
    {.name = "s3.session-token", .kind = FieldKind::secret, .aliases = "client.session-token"},
    {.name = "s3.profile-name", .aliases = "client.profile-name"},
    {.name = "s3.force-virtual-addressing", .kind = FieldKind::flag},
    {.name = "s3.path-style-access", .kind = FieldKind::flag},
    {.name = "s3.ssl.cabundle", .kind = FieldKind::path},
});

constexpr auto rest_fields = std::to_array<Field>({
    {.name = "token", .kind = FieldKind::secret},
    {.name = "credential", .kind = FieldKind::secret},
    {.name = "oauth2-server-uri", .kind = FieldKind::url, .allowed = web},
    {.name = "scope"},
    {.name = "audience"},
    {.name = "resource"},
    {.name = "prefix"},
    {.name = "ssl.cabundle", .kind = FieldKind::path},
    {.name = "ssl.client.cert", .kind = FieldKind::path},
    {.name = "ssl.client.key", .kind = FieldKind::path},
});

/// Headers that name something, and prove nothing.
constexpr auto plain_headers = std::to_array<std::string_view>(
    {"header.x-iceberg-access-delegation", "header.polaris-realm", "header.x-goog-user-project"});

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_config, problem);
}

const Field* field_in(std::span<const Field> fields, std::string_view spelling) {
  const std::string wanted = bare_spelling(spelling);
  const auto found = std::ranges::find_if(fields, [&](const Field& field) {
    return bare_spelling(field.name) == wanted ||
           (!field.aliases.empty() && bare_spelling(field.aliases) == wanted);
  });
  return found == fields.end() ? nullptr : &*found;
}

/// Its name lasts as long as `name`.
Field field_of(const std::string& name) {
  if (name.starts_with(catalog_header_prefix) && is_valid_name(name) &&
      name != catalog_header_prefix) {
    const bool is_plain = std::ranges::count(plain_headers, lower_case(name)) > 0;
    return {.name = name, .kind = is_plain ? FieldKind::text : FieldKind::secret};
  }
  if (const Field* field = field_in(common_fields, name)) return *field;
  if (const Field* field = field_in(rest_fields, name)) return *field;
  std::vector<std::string> names;
  names.reserve(common_fields.size() + rest_fields.size());
  for (const Field& field : common_fields) names.emplace_back(field.name);
  for (const Field& field : rest_fields) names.emplace_back(field.name);
  // What is no name may be a password on a line of its own.
  refuse(fmt("{} is not a catalog's setting.{} `streammill catalog set --help` lists them.",
             is_valid_name(name) ? in_quotes(name) : "that", did_you_mean(name, names)));
}

/// pyiceberg's file has each catalog under catalog.NAME. Returns that name, or "".
std::string unwrap_catalog(std::vector<Entry>& entries) {
  const auto is_wrapped = [](const Entry& entry) {
    return entry.path.size() > 2 && entry.path.front() == "catalog";
  };
  std::set<std::string> names;
  for (const Entry& entry : entries) {
    if (is_wrapped(entry)) names.insert(entry.path[1]);
  }
  if (names.empty()) return "";
  if (names.size() > 1) refuse("this holds several catalogs, and streammill uses one. Keep one.");
  std::erase_if(entries, [](const Entry& entry) {
    return entry.path == std::vector<std::string>{"default-catalog"};
  });
  for (Entry& entry : entries) {
    if (is_wrapped(entry)) entry.path.erase(entry.path.begin(), entry.path.begin() + 2);
  }
  return *names.begin();
}

void add(CatalogSettings& settings, const Entry& entry, const fs::path& folder) {
  const std::string name = join(entry.path, ".");
  const Field field = field_of(name);
  if (entry.value.empty()) return;
  const bool is_sqlite = field.name == "type" && lower_case(trim(entry.value)) == "sqlite";
  const std::string value =
      is_sqlite ? "sql" : checked_values(field, entry.value, folder).at(std::string(field.name));
  const bool says_where = field.kind == FieldKind::url || field.name == "uri" ||
                          field.name == "warehouse" || field.name == "name";
  if (says_where && Reference::parse(value)) {
    refuse(fmt("{} cannot refer to a secret. Write the value itself.", field.name));
  }
  if (settings.emplace(field.name, value).first->second != value) {
    refuse(fmt("{} is given twice. Keep one.", field.name));
  }
}

/// Absolute, since the settings will be used from other folders.
std::string from_folder(std::string_view path, const fs::path& folder) {
  return absolute(folder / with_tilde_expanded(path)).lexically_normal();
}

void finish_sql(CatalogSettings& settings, const fs::path& folder) {
  for (const auto& [name, value] : settings) {
    if (field_in(common_fields, name)) continue;
    refuse(fmt("{} is for a REST catalog. Remove it, or give that catalog's uri.", name));
  }
  if (const auto uri = settings.find("uri"); uri != settings.end()) {
    std::string& text = uri->second;
    if (!text.starts_with(sqlite_uri_prefix) || text == sqlite_uri_prefix ||
        text.ends_with(":memory:") || text.find('?') != std::string::npos) {
      refuse(
          "uri must be a REST catalog's https:// address, or an SQLite file such as "
          "sqlite:////data/catalog.db, with no options.");
    }
    text =
        fmt("{}{}", sqlite_uri_prefix, from_folder(text.substr(sqlite_uri_prefix.size()), folder));
  }
  const auto warehouse = settings.find("warehouse");
  if (warehouse == settings.end()) return;
  std::string& text = warehouse->second;
  if (text.starts_with("s3://") || text.starts_with("s3a://")) {
    if (is_valid_name(split(text, '/').at(2)) && text.find_first_of("#?") == std::string::npos) {
      return;
    }
  } else if (text.starts_with("file:") || text.find("://") == std::string::npos) {
    if (text.starts_with("file:")) text.erase(0, text.starts_with("file://") ? 7 : 5);
    text = from_folder(text, folder);
    return;
  }
  refuse("warehouse must be a folder, or a place on S3 such as s3://bucket/lake.");
}

void finish_rest(CatalogSettings& settings) {
  if (!settings.contains("uri")) refuse("uri is missing. Give the REST catalog's address.");
  const Field uri{.name = "uri", .kind = FieldKind::url, .allowed = web};
  settings["uri"] = checked_values(uri, settings["uri"], {}).at("uri");
  if (settings["uri"].find_first_of("?#") != std::string::npos) {
    refuse("uri cannot have a query. Give warehouse, token and the like as settings.");
  }
  if (settings.contains("token") && settings.contains("credential")) {
    refuse("token and credential are two ways to sign in. Keep one.");
  }
  if (settings.contains("oauth2-server-uri") && !settings.contains("credential")) {
    refuse("oauth2-server-uri needs credential, which is CLIENT_ID:CLIENT_SECRET. Add it.");
  }
  if (settings.contains("ssl.client.key") && !settings.contains("ssl.client.cert")) {
    refuse("ssl.client.key needs ssl.client.cert. Add it.");
  }
}

void finish(CatalogSettings& settings, const std::string& catalog_name, const fs::path& folder) {
  if (settings.empty()) {
    refuse(
        "this holds no setting. To use the home folder's catalog, run `streammill catalog reset`.");
  }
  const bool on_web = settings.contains("uri") && lower_case(settings["uri"]).starts_with("http");
  if (settings.emplace("type", on_web ? "rest" : "sql").first->second == "rest") {
    finish_rest(settings);
  } else {
    if (!catalog_name.empty()) settings.emplace("name", catalog_name);
    finish_sql(settings, folder);
  }
  if (settings.contains("s3.access-key-id") != settings.contains("s3.secret-access-key") ||
      (settings.contains("s3.session-token") && !settings.contains("s3.access-key-id"))) {
    refuse("S3's keys are incomplete. Give both s3.access-key-id and s3.secret-access-key.");
  }
}

}  // namespace

CatalogSettings parse_catalog_settings(std::string_view bytes, const fs::path& file) {
  if (bytes.size() > max_profile_bytes) {
    refuse_at(file.native(), 0,
              fmt("a catalog's settings are at most {}. Check that this is the right file.",
                  format_bytes(max_profile_bytes)));
  }
  const SavedText text(bytes, file.empty() ? "the settings" : file.native());
  std::vector<Entry> entries = read_entries(text.utf8(), file.native());
  int line = 0;
  try {
    const std::string catalog_name = unwrap_catalog(entries);
    CatalogSettings settings;
    for (const Entry& entry : entries) {
      line = entry.line;
      if (!entry.path.empty()) add(settings, entry, file.parent_path());
    }
    line = 0;
    finish(settings, catalog_name, file.parent_path());
    return settings;
  } catch (const Error& error) {
    refuse_at(file.native(), line, error.what());
  }
}

bool is_catalog_secret(std::string_view name) {
  if (name.starts_with(catalog_header_prefix)) {
    return std::ranges::count(plain_headers, lower_case(name)) == 0;
  }
  const Field* field = field_in(common_fields, name);
  if (!field) field = field_in(rest_fields, name);
  return field != nullptr && field->kind == FieldKind::secret;
}

}  // namespace streammill
