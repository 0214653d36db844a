#include "formats/files/output_file.hpp"

#include <fcntl.h>

#include "support/support.hpp"

namespace pmgpu::test {
namespace {

class OutputFileTest : public testing::Test {
 protected:
  static void write(const fs::path& path, std::string_view text, bool finishes = true) {
    OutputFile output(path);
    output.file().append(std::as_bytes(std::span(text)));
    if (finishes) output.finish();
  }
  static fs::path link_to(const File& file) {
    return "/dev/fd/" + std::to_string(file.descriptor());
  }

  TempFolder folder_;
  const fs::path good_ = folder_.write("good", "old");
};

TEST_F(OutputFileTest, AFileBehindLinksIsReplacedOnlyByAWholeOne) {
  fs::create_directory(folder_ / "sub");
  fs::create_symlink("../good", folder_ / "sub/near");
  fs::create_symlink("sub/near", folder_ / "far");
  fs::create_hard_link(good_, folder_ / "hard");
  fs::permissions(good_, fs::perms{0640});
  const File opened = File::open(good_, O_RDWR);
  for (const fs::path& path :
       {good_, fs::path(folder_ / "far"), fs::path(folder_ / "hard"), link_to(opened)}) {
    write(path, "torn", false);
    EXPECT_EQ(read_file(good_), "old") << path;
  }
  write(folder_ / "far", "new");
  EXPECT_EQ(read_file(good_), "new");
  EXPECT_EQ(read_file(folder_ / "hard"), "old");
  EXPECT_TRUE(fs::is_symlink(folder_ / "far") && fs::is_symlink(folder_ / "sub/near"));
  EXPECT_EQ(fs::status(good_).permissions(), fs::perms{0640});
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 4);
}

TEST_F(OutputFileTest, ALinkMayLeadToNoFileYet) {
  fs::create_symlink("later", folder_ / "link");
  write(folder_ / "link", "torn", false);
  EXPECT_FALSE(fs::exists(folder_ / "later"));
  write(folder_ / "link", "new");
  EXPECT_EQ(read_file(folder_ / "later"), "new");
  fs::create_symlink("loop", folder_ / "loop");
  EXPECT_THROW(write(folder_ / "loop", "new"), Error);
}

TEST_F(OutputFileTest, AStreamIsAddedTo) {
  const File log = File::open(good_, O_WRONLY | O_APPEND);
  write(link_to(log), " and new");
  EXPECT_EQ(read_file(good_), "old and new");
}

}  // namespace
}  // namespace pmgpu::test
