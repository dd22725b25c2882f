#include "codec/json_schema/rules.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/hex.h"
#include "base/text.h"
#include "codec/typed/schema_json.h"

namespace streammill::json_schema {
namespace {

using Json = nlohmann::ordered_json;

/// Of `$ref`, `allOf` and the like, about one value.
constexpr int longest_chain = 32;
constexpr std::size_t most_documents = 1000;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::invalid_schema, message);
}

unsigned type_named(const Json& name) {
  static const std::map<std::string, unsigned> known{
      {"null", types::null},     {"boolean", types::boolean}, {"integer", types::integer},
      {"number", types::number}, {"string", types::string},   {"array", types::array},
      {"object", types::object}};
  const auto found = known.find(name.is_string() ? name.get<std::string>() : "");
  if (found != known.end()) return found->second;
  refuse(
      fmt("{} is not a type of JSON Schema. Use null, boolean, integer, number, string, array "
          "or object.",
          in_quotes(name.is_string() ? name.get<std::string>() : name.dump())));
}

/// Returns its type.
unsigned add_choice(const Json& value, Choices& choices) {
  if (value.is_string()) choices.strings.insert(value.get<std::string>());
  if (value.is_boolean()) choices.booleans.insert(value.get<bool>());
  if (!value.is_number()) return type_named(value.type_name());
  const auto number = value.get<double>();
  choices.numbers.insert(number);
  return std::trunc(number) == number ? types::integer : types::number;
}

/// A member that is of the wanted kind, or null if there is none.
const Json* member(const Json& schema, const char* name, Json::value_t kind) {
  const auto found = schema.find(name);
  return found != schema.end() && found->type() == kind ? &*found : nullptr;
}

std::string text_of(const Json& schema, const char* name) {
  const Json* text = member(schema, name, Json::value_t::string);
  return text == nullptr ? "" : text->get<std::string>();
}

class Reader {
 public:
  explicit Reader(const Documents& documents) : documents_(&documents) {}

  std::deque<Rule> read(std::string_view text) {
    const Resource root = add_document("", text);
    rule_for(*root.json, root);
    while (!pending_.empty()) {
      const Pending next = std::move(pending_.front());
      pending_.pop_front();
      fill(*next.rule, *next.json, next.resource);
    }
    for (const Rule& rule : rules_) chain_length(rule, 0);
    for (Rule& rule : rules_) rule.possible_types = chains_.at(&rule).possible_types;
    return std::move(rules_);
  }

 private:
  /// What `#` means in a reference, and the name that others are relative to.
  struct Resource {
    const Json* json = nullptr;
    std::string name;
  };
  struct Pending {
    Rule* rule;
    const Json* json;
    Resource resource;
  };
  struct Chain {
    int length = 0;
    unsigned possible_types = 0;
  };

  Resource add_document(const std::string& name, std::string_view text) {
    if (parsed_.size() == most_documents) refuse("it refers to too many other schemas.");
    const Resource document{.json = &parsed_.emplace_back(parse_schema_json(text)), .name = name};
    by_name_.emplace(name, document);
    index_names(*document.json, document);
    return document;
  }

  void index_names(const Json& json, const Resource& document) {
    if (!json.is_structured()) return;
    if (const std::string anchor = text_of(json, "$anchor"); !anchor.empty()) {
      anchors_.emplace(std::pair(document.name, anchor), &json);
    }
    if (const std::string id = text_of(json, "$id"); id.starts_with('#')) {
      anchors_.emplace(std::pair(document.name, id.substr(1)), &json);
    } else if (!id.empty()) {
      const std::string name = id.substr(0, id.find('#'));
      const Resource resource{.json = &json, .name = document.name};
      by_name_.emplace(name, resource);
      by_name_.emplace(name.substr(name.rfind('/') + 1), resource);
    }
    for (const Json& child : json) index_names(child, document);
  }

  Resource resource_named(const std::string& name, const Resource& from) {
    const std::string beside =
        (std::filesystem::path(from.name).parent_path() / name).lexically_normal();
    for (const std::string& spelling : {beside, name, name.substr(name.rfind('/') + 1)}) {
      if (const auto found = by_name_.find(spelling); found != by_name_.end()) return found->second;
      if (const auto text = (*documents_)(spelling)) return add_document(spelling, *text);
    }
    refuse(
        fmt("a $ref names {}, which is neither among its references nor a file beside it, and "
            "URLs are never fetched. Put that schema under $defs.",
            in_quotes(name)));
  }

  const Rule* referred_to(const std::string& reference, const Resource& from) {
    const std::size_t hash = std::min(reference.find('#'), reference.size());
    const Resource resource = hash == 0 ? from : resource_named(reference.substr(0, hash), from);
    const std::string place =
        percent_decoded(reference.substr(std::min(hash + 1, reference.size())));
    if (const auto anchor = anchors_.find({resource.name, place}); anchor != anchors_.end()) {
      return rule_for(*anchor->second, resource);
    }
    try {
      return rule_for(resource.json->at(Json::json_pointer(place)), resource);
    } catch (const Json::exception&) {
      refuse(fmt("the $ref {} leads nowhere. Check its spelling.", in_quotes(reference)));
    }
  }

  const Rule* rule_for(const Json& json, const Resource& resource) {
    auto [found, is_new] = by_json_.try_emplace(&json);
    if (is_new) {
      found->second = &rules_.emplace_back();
      pending_.push_back({found->second, &json, resource});
    }
    return found->second;
  }

  std::vector<const Rule*> rules_for(const Json* list, const Resource& resource) {
    std::vector<const Rule*> rules;
    if (list == nullptr) return rules;
    for (const Json& each : *list) rules.push_back(rule_for(each, resource));
    return rules;
  }

  void fill(Rule& rule, const Json& json, const Resource& resource) {
    if (json.is_boolean()) {
      rule.types = json.get<bool>() ? types::all : 0;
      return;
    }
    if (!json.is_object()) {
      refuse(fmt(R"({} stands where a schema must. Write it as in {{"type": "string"}}.)",
                 in_quotes(json.dump())));
    }
    fill_types(rule, json);
    fill_members(rule, json, resource);
    rule.all_of = rules_for(member(json, "allOf", Json::value_t::array), resource);
    if (const std::string reference = text_of(json, "$ref"); !reference.empty()) {
      rule.all_of.push_back(referred_to(reference, resource));
    }
    for (const char* name : {"anyOf", "oneOf"}) {
      auto group = rules_for(member(json, name, Json::value_t::array), resource);
      if (!group.empty()) rule.any_of.push_back(std::move(group));
    }
  }

  static void fill_types(Rule& rule, const Json& json) {
    if (const auto type = json.find("type"); type != json.end()) {
      rule.types = json.value("nullable", Json()) == true ? types::null : 0;
      // A single value is a range of itself.
      for (const Json& name : *type) rule.types |= type_named(name);
    }
    const auto constant = json.find("const");
    const Json* listed = member(json, "enum", Json::value_t::array);
    if (constant != json.end() || listed != nullptr) {
      Choices& choices = rule.choices.emplace();
      unsigned among = 0;
      for (const Json& value : constant != json.end() ? Json::array({*constant}) : *listed) {
        among |= add_choice(value, choices);
      }
      rule.types &= among;
    }
    const std::string format = text_of(json, "format");
    if (format == "date") rule.time = TimeForm::date;
    if (format == "date-time") rule.time = TimeForm::date_time;
  }

  void fill_members(Rule& rule, const Json& json, const Resource& resource) {
    if (const Json* properties = member(json, "properties", Json::value_t::object)) {
      for (const auto& [name, schema] : properties->items()) {
        rule.property_order.push_back(name);
        rule.properties[name] = rule_for(schema, resource);
      }
    }
    if (const Json* required = member(json, "required", Json::value_t::array)) {
      for (const Json& name : *required) {
        if (name.is_string()) rule.required.push_back(name.get<std::string>());
      }
    }
    // Beside patterns or a tuple, these two are for what those leave over, which we cannot tell.
    const auto others = json.find("additionalProperties");
    if (others != json.end() && !json.contains("patternProperties")) {
      rule.other_properties = rule_for(*others, resource);
    }
    const auto items = json.find("items");
    if (items != json.end() && !items->is_array() && !json.contains("prefixItems")) {
      rule.items = rule_for(*items, resource);
    }
  }

  Chain chain_length(const Rule& rule, int depth) {
    if (const auto known = chains_.find(&rule); known != chains_.end()) return known->second;
    Chain chain{.possible_types = rule.types};
    const auto follow = [&](const Rule* next) {
      const Chain rest = depth < longest_chain ? chain_length(*next, depth + 1) : Chain{depth};
      chain.length = std::max(chain.length, rest.length + 1);
      if (chain.length <= longest_chain) return rest.possible_types;
      refuse(
          fmt("its $ref, allOf, anyOf and oneOf go in a circle, or more than {} deep, without "
              "reaching a property or an item. Break the circle.",
              longest_chain));
    };
    for (const Rule* next : rule.all_of) chain.possible_types &= follow(next);
    for (const auto& group : rule.any_of) {
      unsigned among = 0;
      for (const Rule* next : group) among |= follow(next);
      chain.possible_types &= among;
    }
    return chains_[&rule] = chain;
  }

  const Documents* documents_;
  std::deque<Json> parsed_;
  std::map<std::string, Resource> by_name_;
  std::map<std::pair<std::string, std::string>, const Json*> anchors_;
  std::deque<Rule> rules_;
  std::map<const Json*, Rule*> by_json_;
  std::deque<Pending> pending_;
  std::map<const Rule*, Chain> chains_;
};

}  // namespace

std::deque<Rule> read_rules(std::string_view text, const Documents& documents) {
  return Reader(documents).read(text);
}

}  // namespace streammill::json_schema
