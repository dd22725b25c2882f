#pragma once

#include <vector>

#include "base/text.h"
#include "cli/command.h"
#include "read/read.h"

namespace streammill::cli {

/// The option's value as `parse` reads it, with the option's name on any error.
template <class Parse>
auto parsed(const Invocation& invocation, std::string_view name, const Parse& parse)
    -> std::optional<decltype(parse(""))> {
  if (!invocation.offers(name) || !invocation.has(name)) return std::nullopt;
  try {
    return parse(invocation.argument(name));
  } catch (const Error& error) {
    throw Error(error.code(), fmt("{}: {}", name, error.what()));
  }
}

std::optional<TimePoint> time_from(const Invocation& invocation, std::string_view name);

/// `options`, then those for the formats and schemas of values and keys.
std::vector<Option> with_format_options(std::vector<Option> options);
/// The same, after --columns.
std::vector<Option> with_decode_options(std::vector<Option> options);
DecodeOptions decode_options_from(const Invocation& invocation);

/// --limit, with Selection's default.
Option limit_option();

/// `options`, then those that every command that reads messages shares.
std::vector<Option> with_selection_options(std::vector<Option> options);

/// What --limit asks for: no value for "all".
std::optional<std::int64_t> limit_from(const Invocation& invocation);

/// Tells the user if `rows` is just what the default of --limit allows.
void note_default_limit(const Invocation& invocation, std::int64_t rows);

/// What the shared options ask for. The topic and the limit are left to the caller.
ReadOptions read_options_from(const Invocation& invocation);

}  // namespace streammill::cli
