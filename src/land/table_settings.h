#pragma once

#include <span>
#include <string>

#include "lake/evolve.h"
#include "lake/fit.h"
#include "land/spec.h"

/// What a spec asks of its tables, beside their rows.
namespace streammill::land {

/// `key` is the spec's, or the one that the messages have shown.
lake::Properties properties_for(const PipelineSpec& spec, std::span<const std::string> key);

/// A table for `rows`, of which there may be none. Nothing if they do not yet show the columns that
/// it needs for its key or its partitions. Throws invalid_argument if there are rows that lack
/// them.
std::optional<lake::Definition> definition_for(const PipelineSpec& spec,
                                               std::span<const std::string> key,
                                               lake::RowBatches rows);

/// Throws invalid_argument if the table was made for another mode, key, partitioning or broker.
void check_suits(const PipelineSpec& spec, const lake::TableName& name,
                 const lake::Metadata& table);

lake::FitOptions fit_options_for(const PipelineSpec& spec, const lake::Metadata& table);

}  // namespace streammill::land
