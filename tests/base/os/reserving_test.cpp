#include "base/os/reserving.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/os/file_extents.hpp"
#include "support/support.hpp"

namespace pmgpu::test {
namespace {

TEST(FileExtents, AreCutToTheRangeHoweverManyTheyAre) {
  const TempFolder folder;
  const File file = File::open(folder / "file", O_RDWR | O_CREAT);
  for (std::uint64_t at = 0; at < 100_MiB; at += 1_MiB) file.allocate({at, 64_KiB});
  const auto found = extents_of(file, {4_KiB, 90_MiB});
  if (!found) GTEST_SKIP() << "this file system does not tell";
  std::vector<Extent> runs;
  for (const FileExtent& each : *found) add_run(runs, each.in_file);
  ASSERT_EQ(runs.size(), 91U);
  EXPECT_EQ(runs.front(), (Extent{4_KiB, 60_KiB}));
  EXPECT_EQ(runs.back(), (Extent{90_MiB, 4_KiB}));
}

/// On the small XFS or btrfs that PMGPU_TEST_REFLINK names, which it fills.
class Reflinked : public testing::Test {
 protected:
  void SetUp() override {
    const char* const parent = std::getenv("PMGPU_TEST_REFLINK");
    if (parent == nullptr) GTEST_SKIP() << "PMGPU_TEST_REFLINK is not set";
    folder_ = std::make_unique<TempFolder>(parent);
    ns_ = std::make_unique<Namespace>(Namespace::create(*folder_ / "data.pm"));
    put(*ns_, "x", x_);
    // While it is open, so nothing that was learnt on opening can serve.
    const File source = File::open(*folder_ / "data.pm", O_RDONLY);
    const File copy = File::open(*folder_ / "copy.pm", O_RDWR | O_CREAT);
    ASSERT_EQ(ioctl(copy.descriptor(), FICLONE, source.descriptor()), 0);
    reflinks_ = reflinks_of(source);
  }

  void fill_disk(std::uint64_t leave) const {
    const File ballast = File::open(*folder_ / "ballast", O_RDWR | O_CREAT);
    EXPECT_TRUE(fails(Errc::no_space, "", [&] {
      for (;;) ballast.allocate({ballast.size(), 1_MiB});
    }));
    ballast.truncate(ballast.size() - leave);
    ballast.sync();
  }

  std::unique_ptr<TempFolder> folder_;
  std::unique_ptr<Namespace> ns_;
  Bytes x_ = random_bytes(32_MiB, 1);
  Reflinks reflinks_{};
};

TEST_F(Reflinked, AnEditThatCannotFitIsRefusedBeforeItChangesAnything) {
  fill_disk(8_MiB);
  EXPECT_FAILS(no_space, "shares", ns_->edit("x"));
  EXPECT_TRUE(ns_->array("x").sealed());
  EXPECT_TRUE(get(*ns_, "x") == x_);
}

TEST_F(Reflinked, AnOpenEditOutlastsAFullDisk) {
  if (reflinks_ != Reflinks::can_unshare) GTEST_SKIP() << "this file system cannot reserve";
  const Bytes next = random_bytes(x_.size(), 2);
  Edit edit = ns_->edit("x");
  fill_disk(4_MiB);
  edit.write<std::uint8_t>(0, next);
  edit.close();
  EXPECT_TRUE(get(*ns_, "x") == next);
  EXPECT_TRUE(get(Namespace::open(*folder_ / "copy.pm"), "x") == x_);
}

TEST_F(Reflinked, SoDoesANewArrayInReusedSpace) {
  if (reflinks_ != Reflinks::can_unshare) GTEST_SKIP() << "this file system cannot reserve";
  erase(*ns_, "x");
  const Bytes next = random_bytes(x_.size() - 1_MiB, 2);
  Transaction tx = ns_->begin();
  NewArray y = tx.create<std::uint8_t>("y", {next.size()});
  fill_disk(4_MiB);
  y.write<std::uint8_t>(0, next);
  tx.commit();
  EXPECT_TRUE(get(*ns_, "y") == next);
}

}  // namespace
}  // namespace pmgpu::test
