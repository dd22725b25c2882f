#include "config/profile_parser.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"
#include "base/text_file.h"
#include "config/broker_types.h"
#include "config/client_settings.h"
#include "config/entries.h"
#include "config/field_values.h"
#include "config/jaas.h"
#include "config/profile_rules.h"
#include "config/reference.h"

namespace streammill {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> bare_names) {
  return std::ranges::find(bare_names, bare_spelling(name)) != bare_names.end();
}

/// The name of an entry without the levels that only group others, or "" for one that says nothing.
std::string flat_name(const Entry& entry) {
  std::vector<std::string> path = entry.path;
  std::erase_if(path, [](const std::string& level) { return level == "spec" || level == "<<"; });
  if (!path.empty() &&
      is_one_of(path.front(), {"clientsettings", "clientconfig", "conncfg", "config", "properties",
                               "topicdefaults", "producerdefaults"})) {
    path.erase(path.begin());
  }
  if (path.empty()) return "";
  const bool labels_object = path.size() > 1 && path.back() == "type" &&
                             is_one_of(path[path.size() - 2], {"credentials", "schemaregistry"});
  if (labels_object || is_one_of(path.back(), {"kind", "apiversion", "$schema"})) return "";
  return join(path, ".");
}

bool names_type(std::string_view name) {
  return is_one_of(name, {"type", "brokertype", "provider"});
}

/// What follows the first of `prefixes` that the name begins with.
std::optional<std::string> after(std::string_view name,
                                 std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (name.starts_with(prefix)) return std::string(name.substr(prefix.size()));
  }
  return std::nullopt;
}

std::optional<std::string> registry_setting_in(const std::string& name) {
  if (name.starts_with("basic.auth.") || name.starts_with("bearer.auth.")) return name;
  return after(name, {"schema_registry_settings.", "schema_registry.configs.", "schema.registry."});
}

class Builder {
 public:
  Builder(BrokerType type, std::filesystem::path folder) : folder_(std::move(folder)) {
    parsed_.profile.type = type;
  }

  void add(std::string name, std::string value) {
    if (!is_utf8(value) || value.find('\0') != std::string::npos) {
      fail("a value holds a character that is not text. Check its escapes.");
    }
    if (name.ends_with(".env")) {
      name.resize(name.size() - 4);
      value = "env:" + value;
    }
    if (name.starts_with("credentials.")) implied_mechanism_ = "SCRAM-SHA-256";
    if (speaks_kafka(type()) && is_one_of(name, {"sasljaasconfig"})) {
      add_jaas(value);
    } else {
      add_plain(name, value);
    }
  }

  ParsedProfile finish() {
    if (speaks_kafka(type()) && !implied_mechanism_.empty()) {
      parsed_.profile.fields.emplace("sasl_mechanism", implied_mechanism_);
    }
    // Java signs in to MSK through OAUTHBEARER too, and only the handler's name says so.
    if (has_iam_handler_) parsed_.profile.fields["sasl_mechanism"] = "AWS_MSK_IAM";
    if (!left_out_.empty()) {
      parsed_.notes.push_back(fmt("left out, as only Java needs them: {}.", join(left_out_, ", ")));
    }
    complete_profile(parsed_.profile, parsed_.notes);
    return std::move(parsed_);
  }

 private:
  [[nodiscard]] BrokerType type() const { return parsed_.profile.type; }

  [[noreturn]] static void fail(const std::string& problem) {
    throw Error(ErrorCode::invalid_config, problem);
  }

  void add_plain(const std::string& name, const std::string& value) {
    if (const Field* field = find_field(type(), name)) {
      if (trim(value).empty()) return;
      if (is_quoted(value)) {
        parsed_.notes.push_back(fmt("the quotes around {} count as part of it.", field->name));
      }
      for (const auto& [each, checked] : checked_values(*field, value, folder_)) {
        // A user or password from an address must pass the checks of its own field.
        if (each == field->name) {
          set(each, checked);
        } else {
          add(each, checked);
        }
      }
    } else if (speaks_kafka(type()) && is_java_only(name)) {
      has_iam_handler_ = has_iam_handler_ || value.starts_with("software.amazon.msk.auth.iam.");
      left_out_.push_back(printable(name));
    } else if (const auto setting = registry_setting_in(name)) {
      add_registry_setting(*setting, value);
    } else if (speaks_kafka(type()) && std::ranges::binary_search(client_setting_names(), name)) {
      add_client_setting(name, value);
    } else if (!is_one_of(name,
                          {"credentials", "schemaregistrysettings", "schemaregistryconfigs"}) ||
               !value.empty()) {
      refuse_unknown(name, value);
    }
  }

  void add_jaas(const std::string& config) {
    if (Reference::parse(config)) {
      fail("sasl.jaas.config cannot be a reference. Use sasl_username and sasl_password instead.");
    }
    for (const auto& [name, value] : fields_of_jaas(config)) {
      if (name == "sasl_mechanism") {
        implied_mechanism_ = value;
      } else {
        add_plain(name, value);
      }
    }
  }

  void add_registry_setting(const std::string& name, const std::string& value) {
    const std::size_t colon = value.find(':');
    if (name == "basic.auth.user.info" && colon != std::string::npos && !Reference::parse(value)) {
      add_plain("schema_registry_username", value.substr(0, colon));
      add_plain("schema_registry_password", value.substr(colon + 1));
    } else if (const Field* field = find_field(type(), "schema_registry." + name)) {
      add_plain(std::string(field->name), value);
    } else if (!value.empty()) {
      set_member(registry_settings_group, name, value);
    }
  }

  void add_client_setting(const std::string& name, std::string value) {
    // In Java an empty value turns the check off.
    if (name == "ssl.endpoint.identification.algorithm" && value.empty()) value = "none";
    if (!value.empty() && check_client_setting(name, value)) {
      set_member(client_settings_group, name, value);
    }
  }

  void set_member(std::string_view group, const std::string& name, const std::string& value) {
    if (!is_valid_name(name)) refuse_unknown(name, value);
    const auto reference = Reference::parse(value);
    set(fmt("{}.{}", group, name), reference ? reference->text() : value);
  }

  void set(const std::string& field, const std::string& value) {
    if (parsed_.profile.fields.emplace(field, value).first->second != value) {
      fail(fmt("{} is given twice, with different values. Keep one.", field));
    }
  }

  [[noreturn]] void refuse_unknown(const std::string& name, const std::string& value) const {
    if (is_one_of(name, {"topic", "format"})) {
      fail(fmt("{} belongs to a read, not to a profile. Remove it here.", name));
    }
    std::vector<std::string> known{"type", std::string(client_settings_group)};
    for (const Field* field : fields_of(type())) known.emplace_back(field->name);
    std::string hint;
    if (speaks_kafka(type()) && name.find('.') != std::string::npos) {
      hint = did_you_mean(name, client_setting_names());
    }
    if (hint.empty()) hint = did_you_mean(name, known);
    if (hint.empty()) hint = near_alias(name);
    for (const BrokerType other : broker_types()) {
      if (find_field(other, name) == nullptr) continue;
      hint = fmt(" It belongs to type {}; set type if that is your broker.", name_of(other));
      break;
    }
    const std::size_t dot = name.rfind('.');
    if (const Field* outer =
            dot == std::string::npos ? nullptr : find_field(type(), name.substr(0, dot));
        outer != nullptr && outer->kind == FieldKind::secret) {
      fail(fmt("{} must be text. Put quotes around it.", outer->name));
    }
    // A piece of a password that strayed onto its own line reads as a name with no real value.
    const bool safe_to_show =
        is_valid_name(name) && (!hint.empty() || (!value.empty() && value.front() != '='));
    fail(fmt("{} is not a field or client setting of a {} profile.{}",
             safe_to_show ? in_quotes(name) : "a name here", name_of(type()),
             hint.empty()
                 ? fmt(" Remove it, or see `streammill profile template {}`.", name_of(type()))
                 : hint));
  }

  [[nodiscard]] std::string near_alias(const std::string& name) const {
    std::vector<std::string> aliases;
    for (const Field* field : fields_of(type())) {
      if (field->aliases.empty()) continue;
      for (std::string& alias : split(field->aliases, ' ')) aliases.push_back(std::move(alias));
    }
    return did_you_mean(name, aliases);
  }

  std::filesystem::path folder_;
  ParsedProfile parsed_;
  std::vector<std::string> left_out_;
  std::string implied_mechanism_;
  bool has_iam_handler_ = false;
};

void refuse_password_in(std::string_view url, BrokerType type, const std::vector<Entry>& entries) {
  bool found = std::ranges::any_of(entries, [&](const Entry& entry) {
    return holds_secret(type, entry.path.front()) && !Reference::parse(entry.value);
  });
  url.remove_prefix(url.find("://") + 3);
  // An @ in a setting's value is no password, but a password may hold a question mark.
  const std::size_t at = url.rfind('@', url.find('=', url.find('?')));
  if (at != std::string_view::npos) {
    const std::size_t colon = url.substr(0, at).find(':');
    found = found || (colon == std::string_view::npos
                          ? type == BrokerType::nats
                          : !Reference::parse(url.substr(colon + 1, at - colon - 1)));
  }
  if (!found) return;
  refuse_at("", 0,
            "a URL may not hold a password, since URLs end up in logs and shell history. Write "
            "sm:NAME or env:NAME in its place, or use `streammill profile add`.");
}

ParsedProfile build(const std::vector<Entry>& entries, const std::filesystem::path& file) {
  int line = 0;
  try {
    std::optional<BrokerType> type;
    for (const Entry& entry : entries) {
      if (!names_type(flat_name(entry)) || entry.value.empty()) continue;
      line = entry.line;
      const BrokerType named = parse_broker_type(entry.value);
      if (type.value_or(named) != named) refuse_at("", 0, "type is given twice. Keep one.");
      type = named;
    }
    Builder builder(type.value_or(BrokerType::kafka), file.parent_path());
    for (const Entry& entry : entries) {
      line = entry.line;
      const std::string name = flat_name(entry);
      if (!name.empty() && !names_type(name)) builder.add(name, entry.value);
    }
    line = 0;
    return builder.finish();
  } catch (const Error& error) {
    refuse_at(file.native(), line, error.what());
  }
}

}  // namespace

ParsedProfile parse_profile(std::string_view bytes, const std::filesystem::path& file) {
  if (bytes.size() > max_profile_bytes) {
    refuse_at(file.native(), 0,
              fmt("a profile is at most {}. Check that this is the right file.",
                  format_bytes(max_profile_bytes)));
  }
  const SavedText text(bytes, file.empty() ? "the profile" : file.native());
  return build(read_entries(text.utf8(), file.native()), file);
}

Profile parse_profile_url(std::string_view url) {
  const std::string_view address = url.substr(0, url.find('?'));
  const std::string scheme = lower_case(address.substr(0, address.find("://")));
  const BrokerType type = parse_broker_type(scheme == "pulsar+ssl" ? "pulsar" : scheme);
  if (type == BrokerType::kinesis) {
    refuse_at("", 0, "Kinesis has no URL. Add a profile with its region.");
  }
  std::vector<Entry> entries{
      {.path = {"type"}, .value = std::string(name_of(type))},
      {.path = {type == BrokerType::pulsar ? "service_url" : "servers"},
       .value = std::string(address)},
  };
  for (const std::string& pair : split(url.substr(std::min(address.size() + 1, url.size())), '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    entries.push_back({.path = {pair.substr(0, equals)},
                       .value = percent_decoded(pair.substr(std::min(equals + 1, pair.size())))});
  }
  refuse_password_in(url, type, entries);
  return build(entries, {}).profile;
}

}  // namespace streammill
