#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lake/inventory.h"

namespace streammill::lake {

/// The text of the first element of that name, or "". S3 gives those that we read no attributes.
std::string xml_element(std::string_view xml, std::string_view name);

/// Adds the files of one page of a listing, with `root` before each key.
void add_listed_files(std::string_view page, const std::string& root,
                      std::vector<StoredFile>& files);

}  // namespace streammill::lake
