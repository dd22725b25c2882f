#include "config/field_values.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/hex.h"
#include "base/numbers.h"
#include "base/text.h"
#include "config/home.h"
#include "config/reference.h"

namespace streammill {
namespace {

using Values = std::map<std::string, std::string>;

[[noreturn]] void refuse(const Field& field, std::string_view problem) {
  throw Error(ErrorCode::invalid_config, fmt("{} {}", field.name, problem));
}

std::vector<std::string> list_items(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char letter) { return letter == ',' || letter == '\n' || letter == '\t'; }, ' ');
  std::vector<std::string> items = split(spaced, ' ');
  std::erase(items, "");
  return items;
}

std::string checked_choice(const Field& field, std::string_view text) {
  if (text == "-1") text = "all";  // Kafka's other spelling of acks=all
  const std::vector<std::string> allowed = split(field.allowed, ' ');
  for (const std::string& choice : allowed) {
    if (bare_spelling(choice) == bare_spelling(text)) return choice;
  }
  refuse(field, fmt("must be one of {}.{}", join(allowed, ", "), did_you_mean(text, allowed)));
}

std::string checked_flag(const Field& field, std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "on" || word == "yes" || word == "1") return "true";
  if (word == "false" || word == "off" || word == "no" || word == "0") return "false";
  refuse(field, "must be true or false.");
}

std::string checked_count(const Field& field, std::string_view text) {
  constexpr int most = 32767;
  if (text.ends_with(".0")) text.remove_suffix(2);
  const int count = to_number<int>(text).value_or(0);
  if (count < 1 || count > most) refuse(field, fmt("must be a whole number from 1 to {}.", most));
  return std::to_string(count);
}

std::string checked_days(const Field& field, std::string_view text) {
  const double days = to_number<double>(text).value_or(0);
  const bool in_range = days >= 0.001 && days < 100'000;
  if (!in_range && days != -1) {
    refuse(field, "must be a number of days above 0, or -1 to keep messages for ever.");
  }
  return fmt("{}", days);
}

std::string checked_topics(const Field& field, std::string_view text) {
  const std::vector<std::string> topics = list_items(text);
  for (const std::string& topic : topics) {
    if (topic.size() > 249 || !std::ranges::all_of(topic, is_name_character)) {
      refuse(field, "must be a list of topic names, made of letters, digits, '.', '_' and '-'.");
    }
  }
  return join(topics, ",");
}

/// Absolute, since the profile will be used from other folders.
std::string absolute_path(std::string_view text, const std::filesystem::path& folder) {
  if (text == "probe") return "probe";  // librdkafka's word for the system's authorities
  const std::filesystem::path path = with_tilde_expanded(text);
  std::error_code unreadable;
  const bool only_here = !exists(folder / path, unreadable) && exists(path, unreadable);
  return absolute(only_here ? path : folder / path).lexically_normal();
}

bool is_host_and_port(std::string_view text) {
  const bool bracketed = text.starts_with('[');
  const std::size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) return false;
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view port = text.substr(bracketed ? end + 1 : end);
  const auto fits = [](char letter) { return is_name_character(letter) || letter == ':'; };
  if (host.empty() || !std::ranges::all_of(host, fits)) return false;
  return port.empty() ||
         (port.starts_with(':') && to_number<std::uint16_t>(port.substr(1)).value_or(0) > 0);
}

void imply(const Field& field, Values& values, std::string_view name, const std::string& value) {
  if (values.emplace(name, value).first->second != value) {
    refuse(field, fmt("lists addresses that differ in their {}. Make them agree.", name));
  }
}

void take_credentials(const Field& field, std::string_view& address, Values& values) {
  const std::size_t at = address.rfind('@');
  if (at == std::string_view::npos) return;
  const std::string_view credentials = address.substr(0, at);
  address.remove_prefix(at + 1);
  if (field.user_field.empty()) refuse(field, "cannot hold a user or password. Remove them.");
  const std::size_t colon = credentials.find(':');
  if (colon != std::string_view::npos) {
    imply(field, values, field.user_field, percent_decoded(credentials.substr(0, colon)));
    imply(field, values, field.password_field, percent_decoded(credentials.substr(colon + 1)));
  } else {
    // To NATS, a user with no password is a token.
    imply(field, values, field.kind == FieldKind::urls ? "token" : field.user_field,
          percent_decoded(credentials));
  }
}

std::string take_scheme(std::string_view& address) {
  const std::size_t end = address.find("://");
  if (end == std::string_view::npos) return "";
  const std::string scheme = lower_case(address.substr(0, end));
  address.remove_prefix(end + 3);
  return scheme;
}

std::string checked_host(const Field& field, std::string_view address, Values& values) {
  const std::string scheme = take_scheme(address);
  if (scheme == "plaintext" || scheme == "ssl" || scheme == "sasl_plaintext" ||
      scheme == "sasl_ssl") {
    imply(field, values, "security_protocol",
          checked_choice(*find_field(BrokerType::kafka, "security_protocol"), scheme));
  } else if (!scheme.empty() && scheme != "kafka" && scheme != "redpanda") {
    refuse(field, "takes Kafka's host:port, not a URL. For another kind of broker, set type.");
  }
  take_credentials(field, address, values);
  if (address.ends_with('/')) address.remove_suffix(1);
  if (!is_host_and_port(address)) {
    refuse(field, "must be host:port, or several separated by commas, with ports up to 65535.");
  }
  return std::string(address);
}

std::string checked_url(const Field& field, std::string_view address, Values& values) {
  const std::vector<std::string> schemes = split(field.allowed, ' ');
  std::string scheme = take_scheme(address);
  if (scheme.empty() && field.kind == FieldKind::urls) scheme = schemes.front();
  take_credentials(field, address, values);
  const std::vector<std::string> hosts = split(address.substr(0, address.find('/')), ',');
  if (std::ranges::find(schemes, scheme) == schemes.end() ||
      !std::ranges::all_of(hosts, is_host_and_port)) {
    refuse(field, fmt("must be a URL that begins {}://, followed by host:port.",
                      join(schemes, ":// or ")));
  }
  return fmt("{}://{}", scheme, address);
}

std::string checked_addresses(const Field& field, std::string_view text, Values& values) {
  std::vector<std::string> items = list_items(text);
  for (std::string& item : items) {
    item = field.kind == FieldKind::hosts ? checked_host(field, item, values)
                                          : checked_url(field, item, values);
  }
  if (items.empty()) refuse(field, "lists no address. Give host:port.");
  return join(items, ",");
}

/// Confluent's clients take several whole URLs. Any other comma may be part of a password.
std::string checked_replicas(const Field& field, std::string_view text, Values& values) {
  std::vector<std::string> urls;
  for (const std::string& piece : split(text, ',')) {
    if (urls.empty() || piece.find("://") != std::string::npos) {
      urls.push_back(piece);
    } else {
      urls.back() += ',' + piece;
    }
  }
  for (std::string& url : urls) url = checked_url(field, trim(url), values);
  return join(urls, ",");
}

void refuse_placeholder(const Field& field, std::string_view text) {
  const auto is_within = [&](std::string_view open, std::string_view close) {
    return text.starts_with(open) && text.ends_with(close);
  };
  const std::string_view way_out = field.kind == FieldKind::secret
                                       ? " If that is the real value, store it with `streammill "
                                         "secret set NAME` and write sm:NAME here."
                                       : "";
  if (is_within("{{", "}}") || is_within("<", ">") || is_within("${", "}")) {
    refuse(field, fmt("still holds a placeholder. Fill it in.{}", way_out));
  }
  if (is_within("“", "”") || is_within("‘", "’")) {
    refuse(field, fmt("is in curly quotes. Use plain ones.{}", way_out));
  }
  if (field.kind != FieldKind::hosts && (text.starts_with("sm:") || text.starts_with("env:"))) {
    refuse(field, fmt("begins like a reference, but a secret's name has only letters, digits, "
                      "'_', '-' and '.'.{}",
                      way_out));
  }
}

std::string checked_value(const Field& field, std::string_view text,
                          const std::filesystem::path& folder, Values& implied) {
  const std::string_view trimmed = trim(text);
  if (const auto reference = Reference::parse(trimmed)) {
    if (field.kind >= FieldKind::topics)
      refuse(field, "cannot refer to a secret. Write the value itself.");
    return reference->text();
  }
  refuse_placeholder(field, trimmed);
  switch (field.kind) {
    case FieldKind::secret:
      return std::string(text);
    case FieldKind::path:
      return absolute_path(trimmed, folder);
    case FieldKind::hosts:
    case FieldKind::urls:
      return checked_addresses(field, trimmed, implied);
    case FieldKind::url:
      return field.name == "schema_registry_url" ? checked_replicas(field, trimmed, implied)
                                                 : checked_url(field, trimmed, implied);
    case FieldKind::topics:
      return checked_topics(field, trimmed);
    case FieldKind::choice:
      return checked_choice(field, trimmed);
    case FieldKind::count:
      return checked_count(field, trimmed);
    case FieldKind::days:
      return checked_days(field, trimmed);
    case FieldKind::flag:
      return checked_flag(field, trimmed);
    default:
      if (text.find("PRIVATE KEY-----") != std::string_view::npos) {
        refuse(field, "holds a private key. Move that part to ssl_key_pem, which is kept secret.");
      }
      return std::string(trimmed);
  }
}

}  // namespace

Values checked_values(const Field& field, std::string_view text,
                      const std::filesystem::path& folder) {
  Values values;
  std::string value = checked_value(field, text, folder, values);
  values.emplace(field.name, std::move(value));
  return values;
}

}  // namespace streammill
