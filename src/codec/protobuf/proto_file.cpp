#include "codec/protobuf/proto_file.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "codec/protobuf/arrow_types.h"
#include "codec/protobuf/compiler.h"
#include "codec/protobuf/decoder.h"
#include "codec/protobuf/encoder.h"

namespace streammill {
namespace {

namespace pb = google::protobuf;
using Messages = std::vector<const pb::Descriptor*>;

class ProtoCodec final : public RecordCodec {
 public:
  explicit ProtoCodec(const pb::Descriptor& message)
      : plans_(message), fields_(to_fields(root(), record::Expansion("Protobuf"))) {}

  [[nodiscard]] const arrow::FieldVector& fields() const override { return fields_; }
  [[nodiscard]] bool is_record() const override { return true; }

  [[nodiscard]] ArrayData default_of(std::size_t field) const override {
    protobuf::MessagePlan alone{.fields = {root().fields[field]}};
    if (!alone.fields[0].absent_value && !alone.fields[0].repeated) return nullptr;
    alone.index();
    const auto decoder = make_decoder(alone, {fields_[field]}, {true}, Bytes::unlimited().budget());
    return decoder->set(0, "") ? nullptr : decoder->finish(1).front();
  }

  [[nodiscard]] std::unique_ptr<RecordDecoder> decoder(const std::vector<bool>& wanted,
                                                       const Budget& budget) const override {
    return make_decoder(root(), fields_, wanted, budget);
  }

  [[nodiscard]] std::unique_ptr<RecordEncoder> encoder(
      const arrow::RecordBatch& columns) const override {
    return make_encoder(root(), columns);
  }

  [[nodiscard]] std::unique_ptr<RecordEncoder> encoder_of_json(
      const std::shared_ptr<arrow::Array>& texts) const override {
    return make_encoder(root(), record::Cells::of_json(texts));
  }

 private:
  [[nodiscard]] const protobuf::MessagePlan& root() const { return plans_.messages.front(); }

  protobuf::Plans plans_;
  arrow::FieldVector fields_;
};

bool is_entry(const pb::Descriptor* message) { return message->map_key() != nullptr; }

Messages messages_in(const pb::FileDescriptor& file) {
  Messages messages;
  for (int i = 0; i < file.message_type_count(); ++i) messages.push_back(file.message_type(i));
  return messages;
}

Messages messages_in(const pb::Descriptor& outer) {
  Messages messages;
  for (int i = 0; i < outer.nested_type_count(); ++i) messages.push_back(outer.nested_type(i));
  return messages;
}

/// Nested ones and the entries of maps too, by full name.
Messages all_messages_in(const pb::FileDescriptor& file) {
  Messages all = messages_in(file);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Messages nested = messages_in(*all[i]);
    all.insert(all.end(), nested.begin(), nested.end());
  }
  std::ranges::sort(all, {}, &pb::Descriptor::full_name);
  return all;
}

std::string listed(Messages messages) {
  constexpr std::size_t most = 8;
  std::erase_if(messages, is_entry);
  if (messages.empty()) return "none";
  std::vector<std::string> names;
  for (const auto* message : std::span(messages).first(std::min(most, messages.size()))) {
    names.push_back(in_quotes(message->full_name()));
  }
  return join(names, ", ") + (messages.size() > most ? " and more" : "");
}

}  // namespace

struct ProtoFile::Compiled {
  Compiled(const ProtoSource& source, const ProtoImports& imports, const std::string& name)
      : file(&protobuf::compile(source, imports, name, pool)), sorted(all_messages_in(*file)) {}

  [[noreturn]] void fail_lacking(std::string_view which) const {
    throw Error(ErrorCode::invalid_schema,
                fmt("the Protobuf schema has no message {}. It has {}.", which, listed(sorted)));
  }

  /// The file's own messages come before those of its imports.
  [[nodiscard]] const pb::Descriptor& find(std::string_view name) const {
    if (name.starts_with('.')) name.remove_prefix(1);
    if (const auto* exact = pool.FindMessageTypeByName(name)) return *exact;
    const std::string ending = fmt(".{}", name);
    Messages matches;
    std::vector files{file};
    std::set seen{file};
    for (std::size_t i = 0; i < files.size() && (i != 1 || matches.empty()); ++i) {
      for (const auto* message : all_messages_in(*files[i])) {
        if (message->full_name().ends_with(ending)) matches.push_back(message);
      }
      for (int k = 0; k < files[i]->dependency_count(); ++k) {
        if (seen.insert(files[i]->dependency(k)).second) files.push_back(files[i]->dependency(k));
      }
    }
    if (matches.empty()) fail_lacking(in_quotes(name));
    if (matches.size() == 1) return *matches.front();
    throw Error(ErrorCode::invalid_schema, fmt("{} could be any of {}. Give its full name.",
                                               in_quotes(name), listed(matches)));
  }

  [[nodiscard]] const pb::Descriptor& find_own(std::string_view name) const {
    const pb::Descriptor& message = find(name);
    if (message.file() != file) fail_lacking(fmt("{} of its own", in_quotes(name)));
    return message;
  }

  pb::DescriptorPool pool;
  const pb::FileDescriptor* file;
  Messages sorted;
};

ProtoFile::ProtoFile(const ProtoSource& source, const ProtoImports& imports,
                     const std::string& name)
    : compiled_(std::make_shared<Compiled>(source, imports, name)) {}

std::vector<std::string> ProtoFile::messages() const {
  std::vector<std::string> names;
  for (const auto* message : messages_in(*compiled_->file))
    names.emplace_back(message->full_name());
  return names;
}

std::string ProtoFile::message_named(std::string_view name) const {
  return std::string(compiled_->find(name).full_name());
}

std::string ProtoFile::message_at_path(std::span<const std::int64_t> path) const {
  const pb::Descriptor* message = nullptr;
  for (const std::int64_t index : path) {
    Messages choices = message == nullptr ? messages_in(*compiled_->file) : messages_in(*message);
    const auto at = static_cast<std::size_t>(index);
    // No payload is a map's entry, so this producer counted only the messages that the text has.
    if (at < choices.size() && is_entry(choices[at])) std::erase_if(choices, is_entry);
    message = at < choices.size() ? choices[at] : nullptr;
    if (message == nullptr) break;
  }
  if (message != nullptr) return std::string(message->full_name());
  std::vector<std::string> indexes;
  for (const std::int64_t index : path.first(std::min<std::size_t>(path.size(), 32))) {
    indexes.push_back(std::to_string(index));
  }
  compiled_->fail_lacking(fmt("at the indexes [{}]", join(indexes, ", ")));
}

std::vector<std::int64_t> ProtoFile::path_of(std::string_view message) const {
  std::vector<std::int64_t> path;
  for (const auto* at = &compiled_->find_own(message); at != nullptr; at = at->containing_type()) {
    path.insert(path.begin(), at->index());
  }
  return path;
}

std::string ProtoFile::message_at_sorted_index(std::uint64_t index) const {
  if (index >= compiled_->sorted.size()) compiled_->fail_lacking(fmt("at the index {}", index));
  return std::string(compiled_->sorted[index]->full_name());
}

std::uint64_t ProtoFile::sorted_index_of(std::string_view message) const {
  const Messages& sorted = compiled_->sorted;
  return static_cast<std::uint64_t>(std::ranges::find(sorted, &compiled_->find_own(message)) -
                                    sorted.begin());
}

std::shared_ptr<const RecordCodec> ProtoFile::codec(std::string_view message) const {
  return std::make_shared<ProtoCodec>(compiled_->find(message));
}

}  // namespace streammill
