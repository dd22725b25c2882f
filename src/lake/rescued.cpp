#include "lake/rescued.h"

#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "codec/builders.h"

namespace streammill::lake {

void RescuedValues::add(const Misfit& misfit) {
  std::string& text = members_[misfit.row];
  if (!text.empty()) text += ',';
  text += json_text_of(nlohmann::json(misfit.path));
  text += ':' + misfit.json;
}

ArrayData RescuedValues::column(std::int64_t length) const {
  SparseStrings texts(Bytes::unlimited().budget());
  for (const auto& [row, text] : members_)
    texts.set_own(static_cast<std::size_t>(row), '{' + text + '}');
  return texts.finish(arrow::utf8(), static_cast<std::size_t>(length));
}

}  // namespace streammill::lake
