#include "config/store.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "base/file_lock.h"
#include "base/text.h"
#include "base/version.h"
#include "config/home.h"
#include "config/home_layout.h"

namespace streammill {
namespace {

constexpr std::string_view file_name = in_home::store;
/// "SMIL", in SQLite's header.
constexpr std::string_view application_id = "1397573964";

constexpr auto all_migrations = std::to_array<std::string_view>({
    R"(create table profiles (
         name text primary key,
         document text not null,
         updated_ms integer not null
       ) strict;
       create table secrets (
         name text primary key,
         sealed text not null,
         from_profile integer not null,
         updated_ms integer not null
       ) strict;)",
    R"(create table group_positions (
         topic text not null,
         name text not null,
         part integer not null,
         position text not null,
         primary key (topic, name, part)
       ) strict;)",
    R"(create table collections (
         name text primary key,
         profile text not null,
         label text not null,
         owns_profile integer not null
       ) strict;
       create table functions (
         id integer primary key autoincrement,
         collection text not null,
         name text not null,
         definition text not null,
         enabled integer not null,
         revision integer not null,
         record text not null,
         unique (collection, name)
       ) strict;
       create table jobs (
         id integer primary key autoincrement,
         name text not null unique,
         definition text not null,
         enabled integer not null,
         served_ms integer not null
       ) strict;
       create table job_runs (
         job integer not null,
         number integer not null,
         scheduled integer not null,
         started_ms integer not null,
         ended_ms integer,
         outcome text not null,
         exit_code integer,
         error text not null,
         primary key (job, number)
       ) strict;)",
    R"(create table catalog_settings (
         name text primary key,
         value text not null
       ) strict;)",
    R"(create table users (
         id integer primary key autoincrement,
         name text not null unique collate nocase,
         password_hash text not null,
         admin integer not null,
         created_ms integer not null
       ) strict;
       create table user_groups (
         id integer primary key autoincrement,
         name text not null unique collate nocase
       ) strict;
       create table members (
         user integer not null references users on delete cascade,
         user_group integer not null references user_groups on delete cascade,
         primary key (user, user_group)
       ) strict;
       create table grants (
         user_group integer not null references user_groups on delete cascade,
         kind text not null,
         name text not null,
         primary key (user_group, kind, name)
       ) strict;
       create table credentials (
         id integer primary key autoincrement,
         digest text not null unique,
         kind text not null,
         user integer not null references users on delete cascade,
         name text not null,
         created_ms integer not null,
         expires_ms integer
       ) strict;
       create table audit (
         id integer primary key autoincrement,
         at_ms integer not null,
         actor text not null,
         address text not null,
         action text not null,
         target text not null,
         detail text not null
       ) strict;
       create table server_settings (
         name text primary key,
         value text not null
       ) strict;
       create table enabled_topics (
         profile text not null,
         topic text not null,
         settings text not null,
         pinned integer not null default 0,
         primary key (profile, topic)
       ) strict;
       create table queries (
         id integer primary key autoincrement,
         kind text not null,
         name text not null,
         description text not null,
         profile text not null,
         sql text not null,
         tables text not null,
         owner integer references users on delete set null,
         archived integer not null,
         version integer not null,
         created integer not null,
         updated integer not null
       ) strict;
       create table visualizations (
         id integer primary key autoincrement,
         query integer not null references queries on delete cascade,
         type text not null,
         name text not null,
         options text not null
       ) strict;
       create table dashboards (
         id integer primary key autoincrement,
         kind text not null,
         name text not null,
         description text not null,
         owner integer references users on delete set null,
         archived integer not null,
         version integer not null,
         created integer not null,
         updated integer not null
       ) strict;
       create table panels (
         id integer primary key autoincrement,
         dashboard integer not null references dashboards on delete cascade,
         visualization integer not null references visualizations on delete cascade,
         title text not null,
         x integer not null,
         y integer not null,
         width integer not null,
         height integer not null
       ) strict;
       create table favorite_queries (
         user integer not null references users on delete cascade,
         item integer not null references queries on delete cascade,
         primary key (user, item)
       ) strict;
       create table favorite_dashboards (
         user integer not null references users on delete cascade,
         item integer not null references dashboards on delete cascade,
         primary key (user, item)
       ) strict;)",
});

/// Fills an empty database with what `file` holds at one moment.
void copy_from(const std::filesystem::path& file, Sqlite& copy) {
  copy.run("attach ? as live", {file.native()});
  {
    Sqlite::Transaction moment(copy, Store::Access::reading);
    for (const Sqlite::Row& row :
         copy.run("select type, name, sql from live.sqlite_schema where sql is not null and "
                  "name not like 'sqlite%' order by type != 'table'")) {
      copy.run_script(row[2]);
      if (row[0] != "table") continue;
      copy.run(fmt(R"(insert into main."{0}" select * from live."{0}")", row[1]));
    }
    for (const std::string_view mark : {"application_id", "user_version"}) {
      copy.run(fmt("pragma main.{} = {}", mark, copy.run(fmt("pragma live.{}", mark)).at(0).at(0)));
    }
    moment.commit();
  }
  copy.run("detach live");
}

[[noreturn]] void refuse_under_server(const std::filesystem::path& home, std::size_t format,
                                      std::size_t newest) {
  throw Error(ErrorCode::invalid_config,
              fmt("an older streammill is serving {}, whose store has format {}. Version {} would "
                  "move it to format {}, which that server cannot read, so nothing was changed. "
                  "Stop the server, and start it again with this version.",
                  in_quotes(home.native()), format, version(), newest));
}

}  // namespace

std::span<const std::string_view> store_migrations() { return all_migrations; }

Store::Store(std::filesystem::path home, Access access,
             std::span<const std::string_view> migrations)
    : home_(std::move(home)) {
  if (access == Access::writing) {
    create_home_folder(home_);
  } else if (std::error_code denied; !exists(home_ / file_name, denied) && !denied) {
    return;
  }
  database_.emplace(home_ / file_name);
  database_->run("pragma foreign_keys = on");
  transaction_.emplace(*database_, access);
  if (checked_format(migrations.size()) == migrations.size()) return;

  // Another process may migrate first, so the format is read again under the writer's lock.
  transaction_.emplace(*database_, Access::writing);
  // A server migrates before it takes its lock, and reads the format again afterwards.
  if (const std::size_t format = checked_format(migrations.size());
      format > 0 && format < migrations.size() && is_file_locked(home_ / in_home::server_lock)) {
    if (access == Access::writing) refuse_under_server(home_, format, migrations.size());
    // A reader migrates a private copy, which SQLite makes for a file without a name.
    transaction_.reset();
    copy_from(home_ / file_name, database_.emplace(""));
    database_->run("pragma foreign_keys = on");
    transaction_.emplace(*database_, Access::writing);
  }
  for (const std::string_view step : migrations.subspan(checked_format(migrations.size()))) {
    database_->run_script(std::string(step));
  }
  database_->run_script(fmt("pragma application_id = {}; pragma user_version = {}", application_id,
                            migrations.size()));
  if (access == Access::reading) {
    commit();
    transaction_.emplace(*database_, access);
  }
}

std::vector<Sqlite::Row> Store::run(std::string_view sql,
                                    std::initializer_list<Sqlite::Parameter> parameters) {
  if (!database_) return {};
  return database_->run(sql, parameters);
}

std::size_t Store::checked_format(std::size_t newest) {
  const std::string file = in_quotes((home_ / file_name).native());
  const std::size_t format = std::stoul(run("pragma user_version").at(0).at(0));
  if (format > newest) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} has format {}, from a newer streammill; version {} reads up to format {}. "
                    "Upgrade streammill, or set STREAMMILL_HOME to another folder.",
                    file, format, version(), newest));
  }
  if (run("pragma application_id").at(0).at(0) != application_id &&
      (format > 0 || !run("select 1 from sqlite_schema limit 1").empty())) {
    throw Error(ErrorCode::invalid_config,
                fmt("{} is another program's database. Move it away, or set STREAMMILL_HOME to "
                    "another folder.",
                    file));
  }
  return format;
}

}  // namespace streammill
