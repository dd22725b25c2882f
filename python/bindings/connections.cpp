// Where a pipeline's connection comes from, when it is not a profile that the user names.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "base/text.h"
#include "bindings.h"
#include "config/field_values.h"
#include "config/home.h"
#include "config/profile_fields.h"
#include "config/profile_parser.h"
#include "engine/collections.h"
#include "engine/connect.h"
#include "engine/resolver.h"

namespace streammill::python {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void parse(ParsedProfile* self, const nb::bytes& text) {
  new (self) ParsedProfile(parse_profile({text.c_str(), text.size()}));
}

/// Enough to find the profile's cluster and registry again, and nothing of its sign-in.
std::string url_of(const ParsedProfile& parsed) {
  const std::string registry = parsed.profile.get("schema_registry_url");
  return fmt("kafka://{}{}{}", parsed.profile.address(),
             registry.empty() ? "" : "?schema_registry_url=", registry);
}

void open_client(Client* self, const ParsedProfile& parsed) {
  new (self) Client(url_of(parsed), parsed.profile);
}

/// As a profile would hold it: in its usual spelling, and without a user or password within it.
std::string checked_kafka_field(const std::string& name, const std::string& value) {
  return checked_values(*find_field(BrokerType::kafka, name), value, {}).at(name);
}

std::string group_of(const std::string& target) {
  const Profile profile = find_profile(target);
  return Resolver(profile, home_folder()).value("group_id");
}

std::vector<std::string> collection_names() {
  std::vector<std::string> names;
  for (const Collection& collection : list_collections()) names.push_back(collection.name);
  return names;
}

}  // namespace

void bind_connections(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<ParsedProfile>(module, "UnsavedProfile")
      .def("__init__", parse)
      .def("url", url_of)
      .def_ro("notes", &ParsedProfile::notes);
  client.def("__init__", open_client, WithoutGil());
  module.def("checked_kafka_field", checked_kafka_field);
  module.def("group_of_profile", group_of, WithoutGil());
  module.def(
      "profile_of_collection",
      [](const std::string& name) { return find_collection(name).profile; }, WithoutGil());
  module.def("collection_names", collection_names, WithoutGil());
}

}  // namespace streammill::python
