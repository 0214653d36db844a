#include "formats/text/line_reader.hpp"

#include "support/support.hpp"

namespace pmgpu::test {
namespace {

using detail::LineReader;

/// Its files are large enough to be decoded on another thread.
class LineReaderTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kLines = 3000;

  static std::string line(std::uint64_t number) {
    return std::to_string(number) + std::string(1000, 'x') + "é";
  }
  LineReader open(const std::string& last = {}) {
    std::string text;
    for (std::uint64_t number = 1; number <= kLines; ++number) text += line(number) + "\r\n";
    return {folder_.write("large.txt", text + last), ""};
  }

  TempFolder folder_;
};

TEST_F(LineReaderTest, ALargeFileComesWholeAndInOrder) {
  LineReader lines = open();
  std::uint64_t progress = 0;
  for (std::uint64_t number = 1; number <= kLines; ++number) {
    ASSERT_EQ(lines.next(), line(number));
    const std::uint64_t before = std::exchange(progress, lines.file().bytes_read());
    ASSERT_LE(before, progress);
  }
  EXPECT_FALSE(lines.next());
  EXPECT_EQ(lines.file().bytes_read(), lines.file().size());
}

// One of those lines may be the file's first fault.
TEST_F(LineReaderTest, TheLinesAboveABadByteComeBeforeItsRefusal) {
  for (const char bad : {'\xff', '\0'}) {
    LineReader lines = open(std::string("a") + bad + "b\n");
    for (std::uint64_t number = 1; number <= kLines; ++number)
      ASSERT_EQ(lines.next(), line(number));
    if (bad == '\0') {
      EXPECT_FAILS(unsupported_format, "line 3001: it holds a NUL", lines.next());
    } else {
      EXPECT_FAILS(bad_input, "line 3001: it is not UTF-8", lines.next());
    }
  }
}

TEST_F(LineReaderTest, AReaderMayBeLeftAnywhere) {
  for (const std::uint64_t wanted : {1, 1500, 2500}) {
    LineReader lines = open("\xff");
    while (lines.number() + 1 < wanted) lines.next();
    EXPECT_EQ(lines.next(), line(wanted));
  }
}

}  // namespace
}  // namespace pmgpu::test
