#include "config/entries.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace streammill {
namespace {

constexpr std::size_t max_depth = 8;
constexpr std::size_t max_values = 5000;

/// Turns a tree, reported piece by piece, into entries.
class Flattener {
 public:
  explicit Flattener(std::string_view source) : source_(source) {}

  void open_map() {
    count();
    if (in_list_) refuse("a list may hold only plain values. Check the dashes and brackets.");
    if (path_.size() == max_depth) refuse("this is nested too deeply to be a profile.");
    path_.emplace_back();
  }
  void close_map() { path_.pop_back(); }
  void name(std::string text, int line) {
    path_.back() = std::move(text);
    line_ = line;
  }
  void open_list() {
    if (in_list_) refuse("a list may hold only plain values. Check the dashes and brackets.");
    value("");
    in_list_ = true;
  }
  void close_list() { in_list_ = false; }
  void value(std::string_view text) {
    count();
    if (path_.empty()) {
      refuse("a profile is a set of fields, such as 'bootstrap_servers: host:9092'.");
    }
    if (!in_list_) entries_.push_back({.path = path_, .line = line_});
    std::string& joined = entries_.back().value;
    if (!joined.empty()) joined += ',';
    joined += text;
  }

  [[noreturn]] void refuse(std::string_view problem) const { refuse_at(source_, line_, problem); }
  std::vector<Entry> take() { return std::move(entries_); }

 private:
  void count() {
    if (++values_ > max_values) refuse(fmt("a profile holds at most {} values.", max_values));
  }

  std::string_view source_;
  std::vector<std::string> path_;
  std::vector<Entry> entries_;
  std::size_t values_ = 0;
  int line_ = 0;
  bool in_list_ = false;
};

/// Events rather than a parsed document, which would lose repeated names and a number's digits.
class JsonEvents : public nlohmann::json::json_sax_t {
 public:
  explicit JsonEvents(Flattener& out) : out_(&out) {}

  bool null() override { return value(""); }
  bool boolean(bool flag) override { return value(flag ? "true" : "false"); }
  bool number_integer(number_integer_t number) override { return value(std::to_string(number)); }
  bool number_unsigned(number_unsigned_t number) override { return value(std::to_string(number)); }
  bool number_float(number_float_t /*number*/, const string_t& text) override {
    return value(text);
  }
  bool string(string_t& text) override { return value(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool key(string_t& text) override {
    out_->name(text, 0);
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return report(&Flattener::open_map); }
  bool end_object() override { return report(&Flattener::close_map); }
  bool start_array(std::size_t /*size*/) override { return report(&Flattener::open_list); }
  bool end_array() override { return report(&Flattener::close_list); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    failed_at_ = position;
    return false;
  }

  [[nodiscard]] std::size_t failed_at() const { return failed_at_; }

 private:
  bool value(std::string_view text) {
    out_->value(text);
    return true;
  }
  bool report(void (Flattener::*event)()) {
    (out_->*event)();
    return true;
  }

  Flattener* out_;
  std::size_t failed_at_ = 0;
};

void flatten(const YAML::Node& node, Flattener& out) {
  // YAML would read the password !abc as a tag on an empty value.
  if (node.Tag().size() > 1 && node.Tag().starts_with('!')) {
    out.refuse("a value that begins with ! needs quotes around it.");
  }
  if (node.IsMap()) {
    out.open_map();
    for (const auto& member : node) {
      out.name(member.first.Scalar(), member.first.Mark().line + 1);
      if (!member.first.IsScalar())
        out.refuse("a value that begins with { needs quotes around it.");
      flatten(member.second, out);
    }
    out.close_map();
  } else if (node.IsSequence()) {
    out.open_list();
    for (const auto& item : node) flatten(item, out);
    out.close_list();
  } else {
    out.value(node.Scalar());
  }
}

/// yaml-cpp never passes a symbol that cannot begin a document, such as a comma. It finds empty
/// documents there until memory runs out.
class StallGuard : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "a symbol is out of place");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

std::vector<YAML::Node> load_documents(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (StallGuard guard; parser.HandleNextDocument(guard);) {
  }
  return YAML::LoadAll(text);
}

std::vector<Entry> read_yaml(const std::string& text, std::string_view source) {
  std::vector<YAML::Node> documents;
  try {
    documents = load_documents(text);
  } catch (const YAML::Exception& error) {
    // What follows a colon in the library's message is the file's own text.
    refuse_at(source, error.mark.line + 1,
              fmt("this is not valid YAML ({}). Indent evenly with spaces, leave one after each "
                  "field's colon, and put single quotes around values that hold symbols.",
                  error.msg.substr(0, error.msg.find(':'))));
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() > 1) {
    refuse_at(source, documents[1].Mark().line + 1,
              "a second document begins here. Keep one profile in each file.");
  }
  Flattener out(source);
  for (const YAML::Node& document : documents) flatten(document, out);
  return out.take();
}

/// Blanks each comma that only white space parts from a closing bracket, one at a time, as the
/// parser stumbles on it: the parser alone knows what is inside a string.
std::vector<Entry> read_json(std::string text, std::string_view source) {
  for (std::size_t mended = 0;; ++mended) {
    Flattener out(source);
    JsonEvents events(out);
    if (nlohmann::json::sax_parse(text, &events, nlohmann::json::input_format_t::json, true,
                                  /*ignore_comments=*/true)) {
      return out.take();
    }
    const std::size_t at = std::clamp<std::size_t>(events.failed_at(), 2, text.size()) - 1;
    const std::size_t before = text.find_last_not_of(" \t\n", at - 1);
    if (mended < max_depth * max_depth && (text[at] == '}' || text[at] == ']') &&
        before != std::string::npos && text[before] == ',') {
      text[before] = ' ';
      continue;
    }
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, at), '\n');
    refuse_at(source, static_cast<int>(line),
              "this is not valid JSON. Look there for a missing comma or bracket, a quote that is "
              "not a plain double one, or a backslash that is not doubled.");
  }
}

/// Undoes what editors and web pages do to a line: tabs or no-break spaces that indent it, a
/// no-break space after its name, and Markdown's fence.
std::string tidied_line(std::string_view line) {
  constexpr std::string_view no_break_space = "\u00A0";
  if (line.starts_with("```")) return "";
  std::string indent;
  while (line.starts_with(' ') || line.starts_with('\t') || line.starts_with(no_break_space)) {
    indent += line.starts_with('\t') ? "    " : " ";
    line.remove_prefix(line.starts_with(no_break_space) ? no_break_space.size() : 1);
  }
  std::string rest(line);
  const std::size_t value = rest.find_first_of(":=") + 1;
  if (line.substr(value).starts_with(no_break_space))
    rest.replace(value, no_break_space.size(), " ");
  return indent + rest;
}

/// Every line ends in \n.
std::string tidied(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    out += tidied_line(line) + '\n';
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return out;
}

std::string first_content_line(std::string_view text) {
  for (const std::string& line : split(text, '\n')) {
    const std::string_view content = trim(line);
    if (!content.empty() && content.front() != '#' && content.front() != '!') {
      return std::string(content);
    }
  }
  return "";
}

}  // namespace

std::vector<Entry> read_entries(std::string_view text, std::string_view source) {
  const std::string tidy = tidied(text);
  const std::string first = first_content_line(tidy);
  if (first.starts_with('{') && first.find(": ") < first.find('"')) return read_yaml(tidy, source);
  if (first.find_first_of("{[/") == 0) return read_json(tidy, source);
  if (first.find('=') < first.find(':') || source.ends_with(".properties")) {
    return read_properties(tidy, source);
  }
  return read_yaml(tidy, source);
}

bool is_quoted(std::string_view value) {
  return value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
}

void refuse_at(std::string_view source, int line, std::string_view problem) {
  std::string place = printable(source);
  if (line > 0) place += fmt("{}line {}", place.empty() ? "" : ", ", line);
  throw Error(ErrorCode::invalid_config, fmt("{}{}{}", place, place.empty() ? "" : ": ", problem));
}

}  // namespace streammill
