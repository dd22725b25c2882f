#include "schema/branch.h"

#include <arrow/type.h>

namespace streammill {

std::vector<std::string> branches_for(const arrow::DataType& bare) {
  switch (bare.id()) {
    case arrow::Type::BOOL:
      return {"boolean"};
    case arrow::Type::INT32:
      return {"int", "long", "double", "float"};
    case arrow::Type::INT64:
      return {"long", "int", "double", "float"};
    case arrow::Type::FLOAT:
      return {"float", "double"};
    case arrow::Type::DOUBLE:
      return {"double", "float"};
    case arrow::Type::STRING:
      return {"string", "bytes"};
    case arrow::Type::BINARY:
      return {"bytes", "string"};
    case arrow::Type::LIST:
      return {"array"};
    case arrow::Type::MAP:
      return {"map"};
    default:
      return {};
  }
}

}  // namespace streammill
