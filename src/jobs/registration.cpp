#include "jobs/registration.h"

#include <fcntl.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/collections.h"
#include "jobs/files.h"
#include "jobs/python.h"

namespace streammill::jobs {
namespace {

namespace fs = std::filesystem;

constexpr Duration import_limit = std::chrono::minutes(2);
constexpr std::size_t max_code_bytes = 64 * mebibyte;

struct Pipeline {
  std::string name;
  bool needs_collection = false;
  Function::Definition definition;
};

struct Description {
  std::vector<Pipeline> pipelines;
  /// The file itself, then what it uses from its folder.
  std::vector<std::string> files;
};

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_config, message);
}

Description description_in(const fs::path& file) {
  std::ifstream stream(file);
  const auto answer = nlohmann::ordered_json::parse(stream, nullptr, false);
  if (!answer.contains("pipelines")) {
    refuse("the interpreter did not describe the file. Check that --python names a Python.");
  }
  Description description{.files = answer.at("files")};
  for (const auto& pipeline : answer.at("pipelines")) {
    description.pipelines.push_back({.name = pipeline.at("name"),
                                     .needs_collection = pipeline.at("needs_collection"),
                                     .definition = {.kind = pipeline.at("kind"),
                                                    .topic = pipeline.at("topic"),
                                                    .tables = pipeline.at("tables"),
                                                    .python = answer.at("python"),
                                                    .environment = search_paths()}});
  }
  return description;
}

/// `failure` begins the error, which goes on with what Python said.
Description describe(const Host& host, const Registration& wanted, const fs::path& file,
                     const fs::path& folder, std::string_view failure, Call& call) {
  const ScratchFolder scratch;
  const std::string python = find_python(wanted.python);
  Launch launch{.command = module_command(python, "_run"),
                .folder = folder,
                .environment = environment_for(host.home, search_paths()),
                .log = scratch.path() / "log",
                .result = scratch.path() / "result",
                .time_limit = import_limit};
  launch.command.insert(launch.command.end(), {"describe", file});
  if (!wanted.collection.empty()) launch.command.push_back("--coll=" + wanted.collection);
  const Exit exit = await_exit(*host.launch(launch), call);
  if (exit.timed_out) {
    refuse(
        fmt("importing {} took over {}. Move slow work, such as running a pipeline, under "
            "`if __name__ == \"__main__\":`.",
            in_quotes(wanted.file), format_duration(import_limit)));
  }
  if (exit.code == 0) return description_in(launch.result);
  check_has_streammill(python, exit);
  refuse(fmt("{}\n{}", failure,
             exit.last_words.empty() ? fmt("Python {}.", exit.text()) : exit.last_words));
}

std::vector<Pipeline> choose(std::vector<Pipeline> pipelines, const Registration& wanted) {
  std::vector<std::string> names;
  names.reserve(pipelines.size());
  for (const Pipeline& pipeline : pipelines) names.push_back(pipeline.name);
  if (names.empty()) {
    refuse(
        fmt("{} defines no pipeline. Decorate a function with @stream_publisher, or a dataset "
            "with @source.",
            in_quotes(wanted.file)));
  }
  if (!wanted.name.empty()) {
    std::erase_if(pipelines, [&](const Pipeline& each) { return each.name != wanted.name; });
  }
  if (pipelines.empty()) {
    refuse(fmt("{} has no pipeline {}. It has: {}.", in_quotes(wanted.file), in_quotes(wanted.name),
               join(names, ", ")));
  }
  for (const Pipeline& pipeline : pipelines) {
    if (!pipeline.needs_collection || !wanted.collection.empty()) continue;
    refuse(
        fmt("{} takes its connection from a collection. Name one with --coll, or give its "
            "source a profile.",
            in_quotes(pipeline.name)));
  }
  return pipelines;
}

void copy_code(const std::vector<std::string>& files, const fs::path& target) {
  const fs::path root = fs::path(files.at(0)).parent_path();
  std::size_t bytes = 0;
  for (const std::string& file : files) {
    const fs::path relative = fs::path(file).lexically_relative(root);
    if (relative.empty() || *relative.begin() == "..") continue;
    bytes += fs::file_size(file);
    if (bytes > max_code_bytes) {
      refuse(
          fmt("with {}, the code is over the limit of {}. Keep large files in another folder, "
              "and open them by their full path.",
              in_quotes(file), format_bytes(max_code_bytes)));
    }
    make_private_folder((target / relative).parent_path());
    fs::copy_file(file, target / relative, fs::copy_options::skip_existing);
  }
}

/// Durably, since the store is about to refer to it.
void install_copy(const fs::path& draft, const fs::path& target) {
  discard(target);
  make_private_folder(target);
  fs::copy(draft, target, fs::copy_options::recursive);
  std::vector<fs::path> paths(fs::recursive_directory_iterator(target), {});
  paths.insert(paths.end(), {target, target.parent_path(), target.parent_path().parent_path()});
  for (const fs::path& path : paths) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (fsync(file.number()) != 0) fail_to("write", path);
  }
}

/// The function that a pipeline replaces, at its next revision, or else a new one.
Function successor(Store& store, const std::string& name, const Registration& wanted,
                   const fs::path& source) {
  for (Function& old : list_functions(store)) {
    if (old.name != name || old.collection != wanted.collection) continue;
    if (!wanted.update && old.definition.source != source.native()) {
      refuse(fmt("{} is already registered, from {}. Add --update to replace it.",
                 in_quotes(old.label()), in_quotes(old.definition.source)));
    }
    ++old.revision;
    return old;
  }
  return {.collection = wanted.collection, .name = name};
}

void warn_of_rivals(Store& store, const Function& function, std::vector<std::string>& warnings) {
  const std::vector<std::string>& tables = function.definition.tables;
  for (const Function& other : list_functions(store)) {
    const auto shared = std::ranges::find_first_of(tables, other.definition.tables);
    if (other.id == function.id || other.definition.topic != function.definition.topic ||
        shared == tables.end()) {
      continue;
    }
    warnings.push_back(
        fmt("{} also lands {} in {}, so each message will reach only one of the two. Remove it if "
            "{} replaces it.",
            other.label(), in_quotes(other.definition.topic), *shared, function.label()));
  }
}

}  // namespace

Registered register_functions(const Host& host, const Registration& wanted, Call& call) {
  const fs::path source = find_code(wanted.file);
  if (!wanted.collection.empty()) find_collection(wanted.collection);
  const Description description =
      describe(host, wanted, source, fs::current_path(),
               fmt("cannot register {}:", in_quotes(wanted.file)), call);
  const std::vector<Pipeline> pipelines = choose(description.pipelines, wanted);

  const ScratchFolder draft;
  const fs::path entry = fs::path(description.files.at(0)).filename();
  copy_code(description.files, draft.path());
  describe(host, wanted, draft.path() / entry, draft.path(),
           fmt("a copy of {} cannot be imported. Keep what it uses in its folder and find that by "
               "way of __file__, or install it:",
               in_quotes(wanted.file)),
           call);

  Registered registered;
  Store store(host.home, Store::Access::writing);
  if (!wanted.collection.empty() &&
      store.run("select 1 from collections where name = ?", {wanted.collection}).empty()) {
    refuse(fmt("the collection {} has just been removed.", in_quotes(wanted.collection)));
  }
  for (const Pipeline& pipeline : pipelines) {
    Function function = successor(store, pipeline.name, wanted, source);
    const fs::path copy = copy_folder_name(function.revision);
    function.enabled = function.enabled && !wanted.disabled;
    function.definition = pipeline.definition;
    function.definition.source = source;
    function.definition.copy = copy / entry;
    save_function(store, function);
    warn_of_rivals(store, function, registered.warnings);
    registered.functions.push_back(std::move(function));
  }
  for (const Function& function : registered.functions) {
    // A store that was deleted and made again gives out the same ids.
    if (function.revision == 1) discard(function.folder(host.home));
    install_copy(draft.path(), function.folder(host.home) / copy_folder_name(function.revision));
  }
  store.commit();
  for (const Function& function : registered.functions) {
    if (const auto lock = try_lock(function.folder(host.home))) {
      discard_old_copies(host.home, function);
    }
  }
  return registered;
}

}  // namespace streammill::jobs
