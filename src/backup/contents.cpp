#include "backup/contents.h"

#include <nlohmann/json.hpp>

#include "backup/archive.h"
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "config/store.h"
#include "lake/json_text.h"

namespace streammill::backup {
namespace {

using nlohmann::json;

constexpr int backup_format = 1;

std::string key_sentence(const Contents& contents) {
  const std::string secrets = counted(contents.secrets, "secret");
  if (contents.holds_key) {
    return fmt("It holds the secrets' key, so whoever can read it can read its {}.", secrets);
  }
  if (contents.secrets == 0) return "It does not hold the secrets' key, and has no secrets.";
  return fmt("It does not hold the secrets' key. Its {} cannot be read without secrets.key.",
             secrets);
}

std::string tables_sentence(const Contents& contents) {
  if (contents.leaves_tables_out) return "It does not hold the tables.";
  const std::string tables = counted(std::ssize(contents.tables), "table");
  if (!contents.other_catalog.empty()) {
    return fmt("It does not hold the tables, which are in the catalog at {}.{}",
               printable(contents.other_catalog),
               contents.tables.empty()
                   ? ""
                   : fmt(" It does hold {} of the home folder's own catalog.", tables));
  }
  if (!contents.gaps.empty()) return fmt("It holds {}.", tables);
  if (contents.tables.empty()) return "It holds no tables, as there were none.";
  return fmt("It holds the tables: {}, with versions and checkpoints.", tables);
}

Contents from_json(const json& document, const std::filesystem::path& file) {
  if (integer_of<int>(document.at("format")) > backup_format ||
      integer_of<std::size_t>(document.at("store_format")) > store_migrations().size()) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} was made by streammill {}, in a format that version {} cannot read. "
                    "Upgrade streammill.",
                    in_quotes(file.native()), printable(document.value("version", "")), version()));
  }
  Contents contents{.version = document.at("version"),
                    .made = TimePoint(Duration(integer_of<std::int64_t>(document.at("made_ms")))),
                    .home = document.at("home"),
                    .store_format = integer_of<std::int64_t>(document.at("store_format")),
                    .secrets = integer_of<std::int64_t>(document.at("secrets")),
                    .holds_key = document.at("holds_key"),
                    .leaves_tables_out = document.at("leaves_tables_out"),
                    .other_catalog = document.at("other_catalog"),
                    .gaps = document.at("gaps"),
                    .strays = document.at("strays")};
  for (const json& table : document.at("tables")) {
    contents.tables.push_back({.catalog = table.at("catalog"),
                               .space = table.at("namespace"),
                               .name = table.at("name"),
                               .folder = table.at("folder")});
    if (!is_entry_name(contents.tables.back().folder)) {
      refuse_damaged(file, "a table's folder is outside it");
    }
  }
  return contents;
}

}  // namespace

std::vector<std::string> Contents::sentences() const {
  std::vector<std::string> all{fmt("This is a backup of {}, made at {} by streammill {}.",
                                   printable(home), format_time(made), printable(version)),
                               key_sentence(*this), tables_sentence(*this)};
  for (const std::string& gap : gaps) all.push_back(printable(gap));
  if (!strays.empty()) {
    all.push_back(fmt("It leaves out the home folder's {}.", printable(join(strays, ", "))));
  }
  return all;
}

std::string Contents::text() const {
  json listed = json::array();
  for (const Table& table : tables) {
    listed.push_back({{"catalog", table.catalog},
                      {"namespace", table.space},
                      {"name", table.name},
                      {"folder", table.folder}});
  }
  const json document{{"format", backup_format},
                      {"version", version},
                      {"made_ms", made.time_since_epoch().count()},
                      {"home", home},
                      {"store_format", store_format},
                      {"secrets", secrets},
                      {"holds_key", holds_key},
                      {"leaves_tables_out", leaves_tables_out},
                      {"tables", listed},
                      {"other_catalog", other_catalog},
                      {"gaps", gaps},
                      {"strays", strays}};
  return document.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

Contents Contents::parse(std::string_view text, const std::filesystem::path& file) {
  try {
    return from_json(lake::parse_json(text), file);
  } catch (const json::exception&) {
    refuse_damaged(file, fmt("its {} cannot be read", contents_entry));
  }
}

}  // namespace streammill::backup
