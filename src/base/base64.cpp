#include "base/base64.h"

// AWS's codec uses vector instructions, which matters where every message arrives as base64.
#include <aws/common/encoding.h>

namespace streammill {

std::string to_base64(std::string_view bytes) {
  if (bytes.empty()) return "";
  // Some releases of the codec add a terminator.
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  const aws_byte_cursor from = aws_byte_cursor_from_array(bytes.data(), bytes.size());
  aws_byte_buf to = aws_byte_buf_from_empty_array(text.data(), text.size());
  aws_base64_encode(&from, &to);
  text.pop_back();
  return text;
}

bool from_base64(std::string_view text, std::string& bytes) {
  bytes.resize(text.size() / 4 * 3);
  if (text.empty()) return true;
  if (text.size() % 4 != 0) return false;
  const aws_byte_cursor from = aws_byte_cursor_from_array(text.data(), text.size());
  aws_byte_buf to = aws_byte_buf_from_empty_array(bytes.data(), bytes.size());
  if (aws_base64_decode(&from, &to) != AWS_OP_SUCCESS) return false;
  bytes.resize(to.len);
  return true;
}

}  // namespace streammill
