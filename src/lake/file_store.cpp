#include "lake/file_store.h"

#include "base/text.h"

namespace streammill::lake {

MissingFile::MissingFile(const std::string& location)
    : Error(ErrorCode::unsupported_table,
            fmt("the table's file '{}' is missing. If its version has expired, read a later one; "
                "otherwise restore the file from a backup.",
                printable(location))) {}

ShortFile::ShortFile(const std::string& location)
    : Error(
          ErrorCode::unsupported_table,
          fmt("the table's file '{}' is shorter than its metadata says. Restore it from a backup.",
              printable(location))) {}

}  // namespace streammill::lake
