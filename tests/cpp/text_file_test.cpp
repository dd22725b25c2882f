#include "base/text_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/matchers.h"

namespace streammill {
namespace {

using namespace std::string_view_literals;

std::string read(std::string_view bytes) { return std::string(SavedText(bytes, "a.csv").utf8()); }

TEST(SavedText, utf8_is_not_copied_and_loses_its_mark) {
  const std::string_view bytes = "\xEF\xBB\xBFé\r\n";
  const SavedText text(bytes, "a.csv");
  EXPECT_EQ(text.utf8(), "é\r\n");
  EXPECT_EQ(text.utf8().data(), bytes.substr(3).data());
  EXPECT_EQ(read(""), "");
}

TEST(SavedText, utf16_and_utf32_are_read_in_either_order) {
  EXPECT_EQ(read("\xFF\xFEx\0\xE9\0\x22\x6F\x3D\xD8\x42\xDE"sv), "xé漢🙂");
  EXPECT_EQ(read("\xFE\xFF\0x\0\xE9\x6F\x22\xD8\x3D\xDE\x42"sv), "xé漢🙂");
  EXPECT_EQ(read("\xFF\xFE\0\0\x42\xF6\x01\0"sv), "🙂");
  EXPECT_EQ(read("\0\0\xFE\xFF\0\x01\xF6\x42"sv), "🙂");
}

TEST(SavedText, utf16_needs_no_mark) {
  EXPECT_EQ(read("i\0d\0\xE9\0"sv), "idé");
  EXPECT_EQ(read("\0i\0d\0\xE9"sv), "idé");
}

TEST(SavedText, other_text_is_windows_1252) {
  const SavedText text("Z\xFCrich \x80 \x93x\x94 \x9F", "a.csv");
  EXPECT_EQ(text.utf8(), "Zürich € “x” Ÿ");
  EXPECT_TRUE(text.guessed_windows_1252());
}

TEST(SavedText, what_cannot_be_read_faithfully_is_refused_with_its_line) {
  constexpr ErrorCode refused = ErrorCode::invalid_argument;
  EXPECT_THAT([] { read("é\nZ\xFCrich"); }, throws(refused, "a.csv, line 2: this line is not"));
  EXPECT_THAT([] { read("PK\x03\x04\x14\0\0\0"sv); }, throws(refused, "not a text file"));
  EXPECT_THAT([] { read("\xFF\xFEx\0y"sv); }, throws(refused, "middle of a character"));
  EXPECT_THAT([] { read("\xFF\xFE\n\0\x3D\xD8x\0"sv); },
              throws(refused, "line 2: the text is not"));
}

}  // namespace
}  // namespace streammill
