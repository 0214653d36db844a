#include "access/windows.hpp"

#include <cstring>
#include <random>

#include "access/cpu_processor.hpp"
#include "support/media.hpp"

namespace pmgpu::test {
namespace {

/// Does its work only when waited for, as late as a GPU might.
class LateProcessor final : public CpuProcessor {
 public:
  using CpuProcessor::CpuProcessor;
  void wait() override {
    for (const auto& job : std::exchange(jobs, {})) job();
  }
  std::vector<std::function<void()>> jobs;
};

class WindowsTest : public MediumTest {
 protected:
  static constexpr std::uint64_t kBlocks = 301;

  WindowsTest() {
    put(ns_, "x", bytes_);
    std::mt19937 random(1);
    for (auto& word : wanted_) word = random() % 3 == 0 ? 1 : 0;
    wanted_.back() = 1;
  }

  /// Expects each wanted block once, with the right bytes. Returns the number of windows.
  int read_all(WindowReader& reader, LateProcessor& processor) {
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
          processor.jobs.emplace_back([&, window] { compare(window); });
        });
    processor.wait();
    EXPECT_EQ(seen, wanted_);
    return windows;
  }

  Namespace ns_ = medium_.create();
  Bytes bytes_ = random_bytes((kBlocks * kBlockBytes) - 100, 1);
  std::vector<std::uint32_t> wanted_ = std::vector<std::uint32_t>(kBlocks);
};
ON_ALL_MEDIA(WindowsTest);

TEST_P(WindowsTest, AMappedArrayIsOneWindow) {
  const auto processor = std::make_shared<LateProcessor>(AccessOptions{});
  WindowReader reader(processor, {ns_.array("x")});
  EXPECT_EQ(reader.path().path, best_read_path(GetParam(), false));
  EXPECT_EQ(read_all(reader, *processor), 1);
}

TEST_P(WindowsTest, StagingReadsAndVerifiesOnlyTheWantedBlocksWithinTheBudget) {
  // A file comes to staging by itself, since the budget rules the page cache out.
  const Path named = GetParam() == MediumKind::file ? Path::automatic : Path::staged;
  const auto processor =
      std::make_shared<LateProcessor>(AccessOptions{.path = named, .host_memory = 128_KiB});
  WindowReader reader(processor, {ns_.array("x")});
  EXPECT_EQ(reader.path().path, Path::staged);

  wanted_[0] = 0;
  medium_.flip(record_of(ns_.array("x")).data_offset);
  EXPECT_GT(read_all(reader, *processor), 20);
  const auto blocks = static_cast<std::uint64_t>(std::count(wanted_.begin(), wanted_.end(), 1));
  EXPECT_EQ(reader.staged_bytes(), (blocks * kBlockBytes) - 100);
  wanted_[0] = 1;
  EXPECT_FAILS(damaged, "array 'x'", read_all(reader, *processor));
}

}  // namespace
}  // namespace pmgpu::test
