#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>

#include "bindings.h"
#include "config/profile_text.h"
#include "engine/catalog_setup.h"
#include "engine/connect.h"
#include "engine/profile_check.h"
#include "engine/remote_profiles.h"
#include "engine/settings.h"

namespace streammill::python {
namespace {

using Rows = std::vector<std::tuple<std::string, std::string, std::string>>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

std::vector<std::string> add_text(const std::string& name, const nb::bytes& text, bool replace) {
  const std::string_view bytes(text.c_str(), text.size());
  const nb::gil_scoped_release released;
  return settings::add_profile(name, parse_profile(bytes), replace).warnings;
}

std::vector<std::string> add_file(const std::string& name, const nb::bytes& file, bool replace) {
  const std::string path(file.c_str(), file.size());
  const nb::gil_scoped_release released;
  return settings::add_profile(name, settings::read_profile_file(path), replace).warnings;
}

auto profile_rows(std::optional<double> timeout) {
  std::vector<std::tuple<std::string, std::string, std::string, bool>> rows;
  const auto found = run_blocking(timeout, [](Call& call) { return available_profiles(call); });
  rows.reserve(found.size());
  for (const ProfileSummary& each : found) {
    rows.emplace_back(each.name, name_of(each.type), each.address, each.assistant_samples);
  }
  return rows;
}

std::pair<Rows, nb::object> steps_and_error(const ProfileCheck& result) {
  Rows rows;
  for (const CheckedStep& step : result.steps)
    rows.emplace_back(step.name, step.status, step.detail);
  return {rows, result.failure ? to_exception(*result.failure) : nb::none()};
}

std::pair<Rows, nb::object> check(const std::string& target,
                                  const std::optional<std::string>& topic,
                                  std::optional<double> timeout) {
  return steps_and_error(run_blocking(
      timeout, [&](Call& call) { return check_profile(find_profile(target, call), topic, call); }));
}

std::vector<std::string> set_catalog(const nb::bytes& source, bool is_path) {
  const std::string bytes(source.c_str(), source.size());
  const nb::gil_scoped_release released;
  return settings::set_catalog(is_path ? settings::read_catalog_file(bytes)
                                       : parse_catalog_settings(bytes))
      .warnings;
}

std::vector<std::string> secret_names() {
  std::vector<std::string> names;
  for (const auto& use : settings::list_secrets()) names.push_back(use.secret.name);
  return names;
}

}  // namespace

void bind_config(nb::module_& module) {
  module.def("profile_template", [](std::string_view type, std::string_view format) {
    return profile_template(parse_broker_type(type), parse_profile_format(format));
  });
  module.def("add_profile", &add_text);
  module.def("add_profile_file", &add_file);
  module.def("list_profiles", &profile_rows, nb::arg("timeout").none());
  module.def(
      "export_profile",
      [](const std::string& name, std::string_view format) {
        return profile_text(settings::load_profile(name), parse_profile_format(format));
      },
      WithoutGil());
  module.def("remove_profile", &settings::remove_profile, WithoutGil());
  module.def("check_profile", &check, nb::arg("target"), nb::arg("topic").none(),
             nb::arg("timeout").none());
  module.def("set_catalog", &set_catalog);
  module.def("current_catalog", &settings::current_catalog, WithoutGil());
  module.def("reset_catalog", &settings::reset_catalog, WithoutGil());
  module.def(
      "check_catalog",
      [](std::optional<double> timeout) {
        return steps_and_error(
            run_blocking(timeout, [](Call& call) { return settings::check_catalog(call); }));
      },
      nb::arg("timeout").none());
  module.def("set_secret", &settings::set_secret, WithoutGil());
  module.def("list_secrets", &secret_names, WithoutGil());
  module.def("remove_secret", &settings::remove_secret, WithoutGil());
  module.def("check_name", &check_name);
  module.def("is_name", &is_valid_name);
  module.def("parse_bytes", &parse_bytes);
}

}  // namespace streammill::python
