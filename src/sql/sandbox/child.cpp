#include "sql/sandbox/child.h"

#include <arrow/buffer.h>
#include <arrow/table.h>

#include <algorithm>
#include <list>
#include <new>
#include <set>

#include "base/text.h"
#include "sql/parse.h"
#include "sql/sandbox/channel.h"
#include "sql/sandbox/classify.h"
#include "sql/sandbox/confine.h"
#include "sql/sandbox/mapped_table.h"
#include "sql/table_uses.h"

namespace streammill::sql {
namespace {

using Json = nlohmann::json;
using Parts = std::vector<std::string>;

/// Opening a database takes longer than most queries, so the last few are kept.
constexpr std::size_t kept_databases = 8;
constexpr std::size_t longest_message = 2000;

/// The user's SQL, and what DuckDB is given: the same with some quotes added.
struct Text {
  std::string written;
  std::string given;

  /// The character of `written` at that byte of `given`.
  [[nodiscard]] std::size_t character_at(std::size_t byte) const {
    std::size_t at = 0;
    std::size_t characters = 0;
    for (const char letter : std::string_view(given).substr(0, byte)) {
      if (at == written.size() || (letter == '"' && written[at] != '"')) continue;
      if (begins_character(written[at++])) ++characters;
    }
    return characters;
  }
};

/// A database that has the tables of one query and no others, so that it can suggest no others.
struct Session {
  /// The tables' names and columns.
  std::string key;
  std::list<MappedTable> tables;
  std::unique_ptr<Database> database;
};

class Child {
 public:
  explicit Child(std::size_t memory_bytes) : memory_bytes_(memory_bytes), parser_(open()) {
    parse(*parser_, "", "SELECT 1", call_);
  }

  void serve(bool is_filtered) {
    is_filtered_ = is_filtered;
    channel_.send({{"is", "ready"}});
    std::vector<Frame> tables;
    while (true) {
      Frame frame = channel_.receive();
      if (frame.is("table")) {
        tables.push_back(std::move(frame));
      } else {
        reply(frame, std::exchange(tables, {}));
      }
    }
  }

 private:
  [[nodiscard]] std::unique_ptr<Database> open() const {
    // The rest is for the result, and for what DuckDB does not count.
    return std::make_unique<Database>(std::make_shared<MemoryBudget>(memory_bytes_ / 4 * 3),
                                      Database::Mode::confined);
  }

  void reply(const Frame& request, const std::vector<Frame>& tables) {
    Text text{.written = request.head.at("text"), .given = request.head.at("text")};
    try {
      if (request.is("inspect")) {
        inspect(text);
      } else {
        text.given = request.head.at("given");
        run(text.given, tables, request.head);
      }
    } catch (const SyntaxError& error) {
      // The parent says where, in its own way. At the end of the text, the parser does not.
      std::string message = error.what();
      std::size_t byte = text.given.size();
      if (error.character()) {
        const std::string said = fmt(" (character {})", *error.character() + 1);
        message.erase(message.rfind(said), said.size());
        byte = byte_of_character(text.given, *error.character());
      }
      refuse(message, text.character_at(byte));
    } catch (const QueryError& error) {
      refuse(error.what(), error.byte() ? Json(text.character_at(*error.byte())) : Json());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded) throw std::bad_alloc();
      refuse(error.what(), {});
    }
  }

  void refuse(std::string message, const Json& character) {
    if (message.ends_with("std::bad_alloc")) throw std::bad_alloc();
    if (message.size() > longest_message) {
      message = message.substr(0, byte_of_character(message, longest_message / 4)) + "…";
    }
    // DuckDB refuses all further work after one of these.
    const bool broken = message.starts_with("INTERNAL") || message.starts_with("FATAL");
    channel_.send(
        {{"is", "refused"}, {"message", message}, {"character", character}, {"broken", broken}});
  }

  void inspect(Text& text) {
    Json references = Json::array();
    for (const NamedTable& table : classify(parse_with_namespaces(*parser_, text.given, call_))) {
      references.push_back({{"parts", table.parts}, {"character", text.character_at(table.byte)}});
    }
    channel_.send({{"is", "statement"}, {"given", text.given}, {"references", references}});
  }

  void run(const std::string& text, const std::vector<Frame>& tables, const Json& limits) {
    warnings_.clear();
    if (!is_filtered_) {
      warnings_.insert(
          "The query ran without its sandbox's filter of system calls, which this system refused. "
          "Allow the seccomp call in the container or service that runs streammill.");
    }
    const bool is_pulled = std::ranges::any_of(
        tables, [](const Frame& table) { return !table.head.contains("segments"); });
    // Planning may begin a transaction, so such a database is not used again.
    std::optional<Session> own;
    Session& session = is_pulled ? own.emplace(make_session(tables)) : session_for(tables);
    auto mapped = session.tables.begin();
    for (const Frame& table : tables) {
      if (table.head.contains("segments")) mapped++->update(table);
    }
    if (is_pulled) plan(*session.database, text, tables);

    const std::int64_t max_rows = limits.at("max_rows");
    const auto rows = session.database->run(text, call_, {}, max_rows + 1);
    const auto kept = rows->Slice(0, max_rows);
    if (size_of(*kept) > limits.at("max_bytes").get<std::int64_t>()) {
      channel_.send({{"is", "too large"}});
      return;
    }
    channel_.send(
        {{"is", "answer"}, {"truncated", rows->num_rows() > max_rows}, {"warnings", warnings_}},
        bytes_of(*kept));
  }

  Session& session_for(const std::vector<Frame>& tables) {
    std::string key;
    for (const Frame& table : tables) {
      key += table.head.at("spellings").dump();
      key += std::string_view(*table.body);
    }
    if (const auto kept = std::ranges::find(sessions_, key, &Session::key);
        kept != sessions_.end()) {
      sessions_.splice(sessions_.begin(), sessions_, kept);
    } else {
      if (sessions_.size() == kept_databases) sessions_.pop_back();
      sessions_.push_front(make_session(tables));
      sessions_.front().key = std::move(key);
    }
    return sessions_.front();
  }

  Session make_session(const std::vector<Frame>& tables) {
    Session session{.database = open()};
    Spellings spellings;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const Json& head = tables[i].head;
      Input input{.schema = schema_from(tables[i].body),
                  .warn = [this](const std::string& warning) { warnings_.insert(warning); }};
      if (head.contains("segments")) {
        input.open_columns =
            std::bind_front(&MappedTable::open, &session.tables.emplace_back(input.schema));
      } else {
        input.open_columns = std::bind_front(&Child::pull, this, i);
      }
      for (const Parts& parts : head.at("spellings").get<std::vector<Parts>>()) {
        check_not_reserved(parts);
        if (spellings.add(parts, head.at("name"))) session.database->add_table(parts, input, call_);
      }
    }
    return session;
  }

  void plan(Database& database, const std::string& text, const std::vector<Frame>& tables) {
    const TableQuery query = parse_table_query(database, text, call_);
    std::vector<Condition> conditions(tables.size(), {.kind = Condition::Kind::any});
    std::vector<Condition*> pointers;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      for (const Parts& parts : tables[i].head.at("spellings").get<std::vector<Parts>>()) {
        const auto use = std::ranges::find(query.tables, parts, &TableUse::parts);
        conditions[i].parts.push_back(use == query.tables.end() ? Condition() : use->condition);
      }
      pointers.push_back(&conditions[i]);
    }
    begin_with_times(database, pointers, call_);
    for (std::size_t i = 0; i < tables.size(); ++i) {
      channel_.send(
          {{"is", "plan"}, {"table", i}, {"condition", condition_to_json(conditions[i])}});
    }
  }

  Batches pull(std::size_t table, const std::vector<int>& columns) {
    const Json request{{"is", "next"}, {"table", table}, {"pass", ++passes_}, {"columns", columns}};
    return [this, request] {
      channel_.send(request);
      const Frame rows = channel_.receive();
      return rows.body ? batch_from(rows.body) : nullptr;
    };
  }

  std::size_t memory_bytes_;
  bool is_filtered_ = false;
  Channel channel_{Descriptor(dup(STDIN_FILENO))};
  Call call_;
  std::unique_ptr<Database> parser_;
  /// The last used is first.
  std::list<Session> sessions_;
  std::set<std::string> warnings_;
  std::int64_t passes_ = 0;
};

}  // namespace

int serve_queries(std::span<const std::string> words) {
  // Nothing is printed or destroyed: the parent explains, and the kernel tidies up.
  try {
    if (words.size() != 3) return 2;
    leave_parent(std::stoi(words[1]));
    const std::size_t memory_bytes = std::stoull(words[2]);
    Child child(memory_bytes);
    cap_memory(memory_bytes);
    child.serve(drop_system_calls());
  } catch (const std::bad_alloc&) {
    _exit(out_of_memory_code);
  } catch (const std::exception&) {
    _exit(1);
  }
  return 0;
}

}  // namespace streammill::sql
