// Where a pipeline's connection comes from, when it is not a profile that the user names.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "bindings.h"
#include "config/field_values.h"
#include "config/home.h"
#include "config/profile_fields.h"
#include "config/profile_parser.h"
#include "engine/collections.h"
#include "engine/connect.h"
#include "engine/remote_profiles.h"
#include "engine/resolver.h"
#include "jobs/functions.h"

namespace streammill::python {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void parse(ParsedProfile* self, const nb::bytes& text) {
  new (self) ParsedProfile(parse_profile({text.c_str(), text.size()}));
}

void open_client(Client* self, const ParsedProfile& parsed) {
  new (self) Client(parsed.profile.address(), parsed.profile);
}

/// As a profile would hold it: in its usual spelling, and without a user or password within it.
std::string checked_kafka_field(const std::string& name, const std::string& value) {
  return checked_values(*find_field(BrokerType::kafka, name), value, {}).at(name);
}

std::string group_of(const std::string& target) {
  const Profile profile = find_profile(target);
  return Resolver(profile, home_for(profile)).value("group_id");
}

std::vector<std::string> collection_names() {
  std::vector<std::string> names;
  for (const Collection& collection : list_collections()) names.push_back(collection.name);
  return names;
}

std::vector<std::string> collections_with_function(const std::string& name) {
  std::vector<std::string> names;
  for (const jobs::Function& function : jobs::list_functions(home_folder())) {
    if (function.name == name && !function.collection.empty()) names.push_back(function.collection);
  }
  return names;
}

}  // namespace

void bind_connections(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<ParsedProfile>(module, "UnsavedProfile")
      .def("__init__", parse)
      .def_ro("notes", &ParsedProfile::notes);
  client.def("__init__", open_client, WithoutGil());
  // Python sees none of its fields, which may come with a server's secrets.
  nb::class_<Profile>(module, "Profile")
      .def_prop_ro("type", [](const Profile& profile) { return name_of(profile.type); })
      .def_prop_ro("address", &Profile::address)
      .def_prop_ro("server", [](const Profile& profile) {
        return profile.handover ? remote_server_url() : std::string();
      });
  module.def("find_profile", [](const std::string& target) {
    return run_blocking({}, [&](Call& call) { return find_profile(target, call); });
  });
  client.def(nb::init<std::string, const Profile&>(), WithoutGil());
  module.def("checked_kafka_field", checked_kafka_field);
  module.def("group_of_profile", group_of, WithoutGil());
  module.def(
      "profile_of_collection",
      [](const std::string& name) { return find_collection(name).profile; }, WithoutGil());
  module.def("collection_names", collection_names, WithoutGil());
  module.def("collections_with_function", collections_with_function, WithoutGil());
}

}  // namespace streammill::python
