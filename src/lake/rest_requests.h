#pragma once

#include <string>

#include "lake/metadata.h"
#include "lake/name.h"

namespace streammill::lake {

/// The bodies of a REST catalog's CreateTableRequest and CommitTableRequest.
std::string create_request(const TableName& name, const Definition& definition);
std::string commit_request(const TableName& name, const Metadata& base, Update update,
                           TimePoint now);

}  // namespace streammill::lake
