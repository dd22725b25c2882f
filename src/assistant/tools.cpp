#include "assistant/tools.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "assistant/excerpt.h"
#include "assistant/starter_code.h"
#include "base/arrow_status.h"
#include "base/text.h"
#include "base/utf8.h"
#include "engine/client.h"
#include "engine/connect.h"
#include "engine/remote_profiles.h"
#include "watch/discretion.h"

namespace streammill::assistant {
namespace {

constexpr std::int64_t messages_for_columns = 500;
constexpr std::int64_t most_rows = 200;
constexpr std::size_t most_topics_in_query = 4;
constexpr std::size_t most_read_bytes = 256 * mebibyte;

/// Not a URL, by which an assistant could reach any address or go round an opt-out.
ProfileSummary listed(const std::string& name, Call& call) {
  std::vector<std::string> names;
  for (const ProfileSummary& profile : available_profiles(call)) {
    if (profile.name == name) return profile;
    names.push_back(profile.name);
  }
  throw Error(ErrorCode::invalid_argument,
              fmt("there is no such profile.{} Use a name that list_profiles gives, not a URL.",
                  did_you_mean(name, names)));
}

/// A column such as `_sm_error` is there whenever the SQL names it, even if no row needs it.
QueryNames names_in(std::string_view sql) {
  std::string spaced = lower_case(sql);
  std::ranges::replace_if(
      spaced,
      [](char letter) {
        return letter != '_' && std::isalnum(static_cast<unsigned char>(letter)) == 0;
      },
      ' ');
  const std::vector<std::string> words = split(spaced, ' ');
  return {.everything = true, .words = {words.begin(), words.end()}};
}

/// One profile's cluster, whose errors say no more than an assistant may know.
class Cluster {
 public:
  Cluster(const std::string& name, Call& call)
      : name_(listed(name, call).name), profile_(find_profile(name_, call)), call_(&call) {}

  [[nodiscard]] bool shows_values() const { return profile_.assistant_samples(); }

  void require_values() const {
    if (shows_values()) return;
    throw Error(ErrorCode::authorization,
                fmt("the profile {} keeps its messages from assistants (assistant_samples is "
                    "false), so it has no samples and no SQL. Use list_columns and starter_code.",
                    in_quotes(name_)));
  }

  std::vector<std::string> topics() {
    return ask("", [&](Client& client) { return client.topics(*call_); });
  }

  /// Under the names that SQL can tell apart.
  ReadResult newest(const std::string& topic, const Scope& scope, std::string_view sql = "") {
    const ReadOptions options{.selection = {.topic = topic,
                                            .limit = scope.messages,
                                            .since = scope.since,
                                            .until = scope.until},
                              .decode = {.query = names_in(sql)},
                              .max_memory_bytes = most_read_bytes};
    options.selection.validate();
    ReadResult read = ask(topic, [&](Client& client) { return client.read(options, *call_); });
    if (!shows_values() && !read.warning.empty()) {
      read.warning = "Some messages are not objects, did not decode, or differ in their types.";
    }
    return read;
  }

 private:
  template <class Question>
  std::invoke_result_t<Question, Client&> ask(const std::string& topic, const Question& question) {
    try {
      // Its bootstrap topics are never started.
      if (!client_) client_.emplace(name_, profile_);
      return question(*client_);
    } catch (const Error& error) {
      throw Error(error.code(), discreetly(error, topic));
    }
  }

  /// While `error` is being handled.
  [[nodiscard]] std::string discreetly(const Error& error, const std::string& topic) const {
    if (error.code() == ErrorCode::topic_not_found) {
      return fmt("there is no topic {}. Use a name that list_topics gives.", in_quotes(topic));
    }
    if (error.code() == ErrorCode::limit_exceeded) {
      return fmt("those messages need more than {}. Ask for fewer.", format_bytes(most_read_bytes));
    }
    if (error.code() == ErrorCode::incomplete_read) {
      return "the read stopped short: time ran out, or the broker failed. Ask for fewer messages.";
    }
    try {
      std::rethrow_exception(watch::discreet_exception({.is_confidential = true}, ""));
    } catch (const Error& discreet) {
      const bool is_rewritten = std::string_view(discreet.what()) != error.what();
      if (is_rewritten || shows_values()) return discreet.what();
    }
    return fmt(
        "the read failed ({}), and the cause may quote a message. Have the user run "
        "`streammill read {} TOPIC` to see it.",
        name_of(error.code()), name_);
  }

  std::string name_;
  Profile profile_;
  Call* call_;
  std::optional<Client> client_;
};

sql::SandboxTable table_of(const std::string& name, const arrow::Table& rows) {
  sql::SandboxTable table{.name = name, .input = {.schema = rows.schema()}};
  const sql::SegmentStore store;
  arrow::TableBatchReader batches(rows);
  while (const auto batch = unwrap(batches.Next())) table.segments.push_back(store.add(*batch));
  return table;
}

void check_topics(const std::vector<std::string>& topics) {
  if (topics.size() > most_topics_in_query) {
    throw Error(ErrorCode::invalid_query,
                fmt("a query may name {} topics. Split it up.", most_topics_in_query));
  }
  std::set<std::string> folded;
  for (const std::string& topic : topics) {
    if (folded.insert(lower_case(topic)).second) continue;
    throw Error(ErrorCode::invalid_query,
                fmt("the SQL spells {} in two ways, which it cannot tell apart. Keep one.",
                    in_quotes(topic)));
  }
}

}  // namespace

Tools::Tools() : sandbox_({.max_rows = most_rows, .max_result_bytes = 16 * mebibyte}) {}

std::string Tools::profiles(Call& call) {
  Json profiles = Json::array();
  for (const ProfileSummary& each : available_profiles(call)) {
    profiles.push_back(
        {{"name", each.name}, {"type", name_of(each.type)}, {"samples", each.assistant_samples}});
  }
  Excerpt answer;
  answer.list("profiles", profiles, "Ask the user for the name.");
  if (profiles.empty()) {
    answer.notice(uses_remote_profiles()
                      ? "The server lets this user take none. An administrator can grant one."
                      : "None is saved. The user can save one with `streammill profile add`.");
  }
  return answer.text();
}

std::string Tools::topics(const std::string& profile, const std::string& containing, Call& call) {
  std::vector<std::string> names = Cluster(profile, call).topics();
  std::erase_if(names, [wanted = lower_case(containing)](const std::string& name) {
    return lower_case(name).find(wanted) == std::string::npos;
  });
  Excerpt answer;
  answer.list("topics", names, "Narrow them with `containing`.");
  return answer.text();
}

std::string Tools::columns(const std::string& profile, const std::string& topic, Call& call) {
  Cluster cluster(profile, call);
  const ReadResult read = cluster.newest(topic, {.messages = messages_for_columns});
  Excerpt answer;
  answer.columns(*read.table->schema(),
                 cluster.shows_values() ? Excerpt::Nesting::shown : Excerpt::Nesting::hidden);
  if (read.table->num_rows() == 0) {
    answer.notice("The topic has no messages, so only the metadata's columns are known.");
  } else if (read.table->num_rows() == messages_for_columns) {
    answer.notice(fmt("From the newest {} messages. Older ones may differ.", messages_for_columns));
  }
  answer.notice(read.warning);
  return answer.text();
}

std::string Tools::sample(const std::string& profile, const std::string& topic, std::int64_t limit,
                          Call& call) {
  Cluster cluster(profile, call);
  cluster.require_values();
  const ReadResult read = cluster.newest(topic, {.messages = limit});
  Excerpt answer;
  answer.rows(*read.table);
  if (read.table->num_rows() == limit) answer.notice("These are only the newest messages.");
  answer.notice(read.warning);
  return answer.text();
}

std::string Tools::query(const std::string& profile, const std::string& sql, const Scope& scope,
                         Call& call) {
  Cluster cluster(profile, call);
  cluster.require_values();
  const sql::Statement statement = sandbox_.inspect(sql, call);
  check_topics(statement.tables());

  Excerpt answer;
  std::vector<sql::SandboxTable> tables;
  Json counts = Json::object();
  bool is_partial = false;
  std::string empty;
  for (const std::string& topic : statement.tables()) {
    // One more shows whether there are more.
    const ReadResult read =
        cluster.newest(topic, {scope.messages + 1, scope.since, scope.until}, sql);
    const std::shared_ptr<arrow::Table> rows = read.table->Slice(0, scope.messages);
    tables.push_back(table_of(topic, *rows));
    counts[topic] = rows->num_rows();
    if (rows->num_rows() == 0)
      empty += fmt(" {} gave no messages, so it has no fields.", in_quotes(topic));
    if (read.table->num_rows() > scope.messages) {
      is_partial = true;
      answer.notice(
          fmt("PARTIAL: the query saw only the newest {} of {}, which has more. Raise "
              "max_messages, or narrow since and until.",
              counted(scope.messages, "message"), in_quotes(topic)));
    }
    if (!read.warning.empty()) answer.notice(fmt("{}: {}", printable(topic), read.warning));
  }
  answer.set("partial", is_partial);
  answer.set("messages_read", counts);
  try {
    const sql::Answer found = sandbox_.run(statement, tables, call);
    if (found.truncated)
      answer.cut(fmt("The result has more than {} rows. Group or filter it.", most_rows));
    for (const std::string& warning : found.warnings) answer.notice(warning);
    answer.rows(*found.rows);
  } catch (const Error& error) {
    throw Error(error.code(), shortened(error.what(), 2000) + empty);
  }
  return answer.text();
}

std::string Tools::code(const std::string& profile, const std::optional<std::string>& topic,
                        const std::string& task, Call& call) {
  return starter_code(profile, listed(profile, call).type, topic, task);
}

}  // namespace streammill::assistant
