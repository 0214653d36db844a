#include "access/windows/windows.hpp"

#include <cstring>
#include <random>

#include "support/access/pretend_gpu.hpp"
#include "support/access/ways.hpp"

namespace pmgpu::test {
namespace {

class WindowsTest : public WayTest {
 protected:
  static constexpr std::uint64_t kBlocks = 301;

  WindowsTest() {
    put(ns_, "x", bytes_);
    drop_page_cache(medium_.path());
    std::mt19937 random(1);
    for (auto& word : wanted_) word = random() % 3 == 0 ? 1 : 0;
    wanted_.back() = 1;
  }

  /// Expects each wanted block once, with the right bytes. Returns the number of windows.
  int read_all(WindowReader& reader, PretendGpu& processor) {
    std::vector<std::uint32_t> seen(kBlocks);
    int windows = 0;
    const auto compare = [&](const Window& window) {
      for (std::uint64_t i = 0; i < window.blocks; ++i) {
        const std::uint64_t at = (window.first_block + i) * kBlockBytes;
        if (wanted_[window.first_block + i] == 0) continue;
        ++seen[window.first_block + i];
        const std::uint64_t count = std::min(kBlockBytes, bytes_.size() - at);
        EXPECT_EQ(std::memcmp(window.data + (i * kBlockBytes), &bytes_[at], count), 0);
      }
    };
    reader.for_each_window(
        0, [&] { return std::span<const std::uint32_t>(wanted_); },
        [&](const Window& window) {
          ++windows;
          processor.give([&, window] { compare(window); });
        });
    processor.wait();
    EXPECT_EQ(seen, wanted_);
    return windows;
  }

  Bytes bytes_ = random_bytes((kBlocks * kBlockBytes) - 100, 1);
  std::vector<std::uint32_t> wanted_ = std::vector<std::uint32_t>(kBlocks);
};
ON_ALL_WAYS(WindowsTest);

TEST_P(WindowsTest, AnArrayThatFitsIsOneWindow) {
  const auto processor = std::make_shared<PretendGpu>(AccessOptions{.path = GetParam().path});
  WindowReader reader(processor, {ns_.array("x")});
  EXPECT_EQ(reader.path().path, GetParam().path);
  EXPECT_EQ(read_all(reader, *processor), 1);
}

TEST_P(WindowsTest, CopyingReadsAndVerifiesLittleMoreThanTheWantedBlocksWithinTheBudget) {
  const Path path = copies() ? GetParam().path : Path::staged;
  // A file comes to staging by itself, since the budget rules the page cache out.
  const Path named = GetParam().path == Path::page_cache ? Path::automatic : path;
  const auto processor = std::make_shared<PretendGpu>(
      AccessOptions{.path = named, .gpu_memory = 512_KiB, .host_memory = 128_KiB});
  WindowReader reader(processor, {ns_.array("x")});
  EXPECT_EQ(reader.path().path, path);

  std::fill_n(&wanted_[100], 100, 0);
  damage_x_at(150 * kBlockBytes);
  EXPECT_GT(read_all(reader, *processor), 10);
  const auto blocks = static_cast<std::uint64_t>(std::count(wanted_.begin(), wanted_.end(), 1));
  EXPECT_GE(reader.copied_bytes(), (blocks * kBlockBytes) - 100);
  EXPECT_LT(reader.copied_bytes(), 2 * blocks * kBlockBytes);
  wanted_[150] = 1;
  EXPECT_FAILS(damaged, "at byte 614400", read_all(reader, *processor));
}

}  // namespace
}  // namespace pmgpu::test
