#include "codec/protobuf/compiler.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "codec/protobuf/built_in.h"

namespace streammill::protobuf {
namespace {

namespace pb = google::protobuf;

constexpr std::size_t max_import_depth = 100;
constexpr int max_brackets = 100;
constexpr std::string_view entry_option = "map_entry";
constexpr std::string_view hidden_entry_option = "MAP_ENTRY";

[[noreturn]] void refuse(std::string_view place, std::string_view problem) {
  throw Error(ErrorCode::invalid_schema, fmt("the Protobuf schema is invalid at {}: {}",
                                             printable(place), printable(problem)));
}

/// Keeps the first error of one file, from either the parser or the pool.
class FirstError final : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  explicit FirstError(std::string file) : file_(std::move(file)) {}

  void RecordError(int line, pb::io::ColumnNumber /*column*/, std::string_view message) override {
    note(line < 0 ? file_ : fmt("{}, line {}", file_, line + 1), message);
  }

  void RecordError(std::string_view /*file*/, std::string_view element, const pb::Message* part,
                   ErrorLocation location, std::string_view message) override {
    int line = -1;
    if (int column = 0; lines.Find(part, location, &line, &column)) {
      RecordError(line, column, message);
    } else {
      note(element.empty() || element == file_ ? file_ : fmt("{}, {}", file_, element), message);
    }
  }

  void raise_any() const {
    if (!place_.empty()) refuse(place_, message_);
  }

  pb::compiler::SourceLocationTable lines;

 private:
  void note(const std::string& place, std::string_view message) {
    constexpr std::size_t longest = 400;
    if (!place_.empty()) return;
    place_ = place;
    message_ = message.substr(0, longest);
  }

  std::string file_;
  std::string place_;
  std::string message_;
};

/// Reads the tokens of some text, which must outlive it.
struct Tokens {
  Tokens(std::string_view text, FirstError& errors)
      : bytes(std::to_address(text.begin()), static_cast<int>(text.size())),
        tokenizer(&bytes, &errors) {}

  pb::io::ArrayInputStream bytes;
  pb::io::Tokenizer tokenizer;
};

/// Registries print a map that reached them as a descriptor with `option map_entry = true`, which
/// the parser refuses in text, so it passes under another name.
void hide_entry_options(std::string& text) {
  for (std::size_t at = text.find(entry_option); at != std::string::npos;
       at = text.find(entry_option, at + 1)) {
    const std::string_view before = std::string_view(text).substr(0, at);
    if (before.ends_with("option ")) text.replace(at, entry_option.size(), hidden_entry_option);
  }
}

void restore_entry_options(pb::RepeatedPtrField<pb::DescriptorProto>& messages) {
  for (pb::DescriptorProto& message : messages) {
    restore_entry_options(*message.mutable_nested_type());
    if (!message.has_options()) continue;
    auto& options = *message.mutable_options()->mutable_uninterpreted_option();
    const auto hidden = std::ranges::find_if(options, [](const pb::UninterpretedOption& option) {
      return option.name_size() == 1 && option.name(0).name_part() == hidden_entry_option;
    });
    if (hidden == options.end()) continue;
    message.mutable_options()->set_map_entry(hidden->identifier_value() == "true");
    options.erase(hidden);
  }
}

/// The parser logs a warning for a file without a syntax, and has no limit on an option's depth.
std::string prepared(std::string text, const std::string& name, FirstError& errors) {
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) {
    text.erase(0, mark.size());
  }
  hide_entry_options(text);
  Tokens tokens(text, errors);
  tokens.tokenizer.Next();
  const std::string first = tokens.tokenizer.current().text;
  for (int open = 0; tokens.tokenizer.Next();) {
    const std::string& token = tokens.tokenizer.current().text;
    if (token == "{" || token == "<") ++open;
    if (token == "}" || token == ">") open = std::max(open - 1, 0);
    if (open > max_brackets) {
      refuse(name, fmt("it is nested deeper than the limit of {} levels.", max_brackets));
    }
  }
  return first == "syntax" || first == "edition" ? text : R"(syntax = "proto2"; )" + text;
}

class Compiler {
 public:
  Compiler(const ProtoImports& imports, pb::DescriptorPool& pool)
      : imports_(&imports), pool_(&pool) {}

  const pb::FileDescriptor& build(const ProtoSource& source, const std::string& name) {
    FirstError errors(name);
    pb::FileDescriptorProto file;
    if (source.form == ProtoSource::Form::text) {
      parse(prepared(source.content, name, errors), file, errors);
    } else if (source.form == ProtoSource::Form::descriptor_set) {
      file = unpack(source.content, name);
    } else if (!file.ParsePartialFromString(source.content)) {
      refuse(name, "it is no serialized FileDescriptorProto.");
    }
    // The last file of a set keeps its name, by which an earlier one might be looking for it.
    if (source.form != ProtoSource::Form::descriptor_set || !open_.empty()) file.set_name(name);
    return build(file, errors);
  }

 private:
  static void parse(const std::string& text, pb::FileDescriptorProto& file, FirstError& errors) {
    Tokens tokens(text, errors);
    pb::compiler::Parser parser;
    parser.RecordErrorsTo(&errors);
    parser.RecordSourceLocationsTo(&errors.lines);
    parser.Parse(&tokens.tokenizer, &file);
    errors.raise_any();
    restore_entry_options(*file.mutable_message_type());
  }

  pb::FileDescriptorProto unpack(const std::string& bytes, const std::string& name) {
    pb::FileDescriptorSet& set = sets_.emplace_back();
    if (!set.ParsePartialFromString(bytes) || set.file().empty()) {
      refuse(name, "it is no serialized FileDescriptorSet.");
    }
    for (const pb::FileDescriptorProto& file : set.file()) unpacked_.emplace(file.name(), &file);
    return *set.file().rbegin();
  }

  const pb::FileDescriptor& build(const pb::FileDescriptorProto& file, FirstError& errors) {
    if (open_.size() == max_import_depth) {
      refuse(file.name(), fmt("imports are nested deeper than the limit of {}.", open_.size()));
    }
    open_.push_back(file.name());
    for (const std::string& path : file.dependency()) load(path);
    for (const std::string& path : file.option_dependency()) load(path);
    open_.pop_back();
    const pb::FileDescriptor* built = pool_->BuildFileCollectingErrors(file, &errors);
    errors.raise_any();
    if (built == nullptr) refuse(file.name(), "it could not be compiled.");
    return *built;
  }

  void load(const std::string& path) {
    if (pool_->FindFileByName(path) != nullptr) return;
    if (std::ranges::find(open_, path) != open_.end()) {
      refuse(open_.back(), fmt("its import of {} leads back to itself.", in_quotes(path)));
    }
    FirstError errors(path);
    if (const auto found = unpacked_.find(path); found != unpacked_.end()) {
      build(*found->second, errors);
    } else if (const auto given = *imports_ ? (*imports_)(path) : std::nullopt) {
      build(*given, path);
    } else if (const auto text = built_in_text(path)) {
      build({.content = *text}, path);
    } else {
      build(from_library(path), errors);
    }
  }

  [[nodiscard]] pb::FileDescriptorProto from_library(const std::string& path) const {
    const pb::FileDescriptor* own = path.starts_with("google/protobuf/")
                                        ? pb::DescriptorPool::generated_pool()->FindFileByName(path)
                                        : nullptr;
    if (own == nullptr) {
      refuse(open_.back(),
             fmt("it imports {}, which was not found. Supply that file too.", in_quotes(path)));
    }
    pb::FileDescriptorProto file;
    own->CopyTo(&file);
    return file;
  }

  const ProtoImports* imports_;
  pb::DescriptorPool* pool_;
  std::deque<pb::FileDescriptorSet> sets_;
  std::map<std::string, const pb::FileDescriptorProto*> unpacked_;
  std::vector<std::string> open_;
};

}  // namespace

const pb::FileDescriptor& compile(const ProtoSource& source, const ProtoImports& imports,
                                  const std::string& name, pb::DescriptorPool& pool) {
  return Compiler(imports, pool).build(source, name);
}

}  // namespace streammill::protobuf
