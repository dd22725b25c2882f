// Instruments: base/hex base/text_file cli/csv_cells cli/input/csv_* cli/input/json_input
// Instruments: codec/json/scanner config/catalog_settings config/entries config/field_values
// Instruments: config/jaas config/profile_parser config/profile_text config/properties
// Instruments: config/reference net/certificates
// Links: crypto ssl yaml-cpp
#include <arrow/table.h>

#include <algorithm>
#include <string>

#include "base/hex.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cli/input/input.h"
#include "config/catalog_settings.h"
#include "config/entries.h"
#include "config/field_values.h"
#include "config/jaas.h"
#include "config/profile_parser.h"
#include "config/profile_text.h"
#include "fuzz.h"
#include "net/certificates.h"

namespace streammill {
namespace {

/// A profile's key stores are opened, and a made-up path must not lead out of the working folder.
bool may_leave_folder(std::string_view value) {
  return std::ranges::any_of(split(value, '='), [](const std::string& part) {
    const std::size_t start = part.find_first_not_of(" \t\n\v\f\r\"'");
    return part.find("..") != std::string::npos ||
           (start != std::string::npos && (part[start] == '/' || part[start] == '~'));
  });
}

void require_round_trip(const Profile& profile) {
  for (const ProfileFormat format : {ProfileFormat::json, ProfileFormat::yaml}) {
    require(surely([&] { return parse_profile(profile_text(profile, format)).profile; }) ==
            profile);
  }
}

void read_settings(std::string_view input) {
  const SavedText saved(input, "it");
  if (std::ranges::any_of(read_entries(saved.utf8(), "it"), may_leave_folder, &Entry::value))
    return;
  attempt([&] { require_round_trip(parse_profile(input).profile); });
  const CatalogSettings settings = parse_catalog_settings(input);
  const std::string text = surely([&] { return settings_text(settings, ProfileFormat::yaml); });
  require(surely([&] { return parse_catalog_settings(text); }) == settings);
}

void read_url(std::string_view input) {
  if (!may_leave_folder(percent_decoded(input))) require_round_trip(parse_profile_url(input));
}

void read_jaas(std::string_view input) {
  for (const auto& [name, value] : fields_of_jaas(input)) require(!name.empty());
}

void read_pem(std::string_view input) {
  const PemBundle bundle = parse_certificates(input, "", "it");
  const std::string text = bundle.certificates + bundle.private_key;
  const PemBundle again = surely([&] { return parse_certificates(text, "", "it"); });
  require(again.certificates == bundle.certificates && again.private_key == bundle.private_key);
}

void require_sound(const cli::Input& input) {
  require(input.table->ValidateFull().ok());
  require(input.lines.empty() || std::ssize(input.lines) == input.table->num_rows());
  require(std::ranges::is_sorted(input.lines));
}

void read_rows(std::string_view input) {
  const SavedText saved(input, "it");
  require(is_utf8(saved.utf8()));
  const cli::InputText file{
      .name = "it", .text = saved.utf8(), .budget = std::make_shared<MemoryBudget>(256 * mebibyte)};
  attempt([&] { require_sound(cli::read_json(file, {})); });
  require_sound(cli::read_csv(file, {}));
}

}  // namespace

/// What people save or paste: profiles, catalog settings, certificates and rows.
void fuzz(std::string_view input) {
  for (const auto read : {read_settings, read_url, read_jaas, read_pem, read_rows}) {
    attempt([&] { read(input); });
  }
}

}  // namespace streammill
