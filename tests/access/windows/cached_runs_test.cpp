#include "access/windows/cached_runs.hpp"

#include <cstring>

#include "support/access/pretend_gpu.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

TEST(CachedRuns, ArraysAreAnnouncedOnlyOnceTheyHaveArrivedAndAFailedFillStartsAnew) {
  constexpr std::size_t kArrays = 5;
  constexpr std::uint64_t kBytes = 128_MiB;  // a whole job of the queue
  const auto content_of = [](std::size_t number) {
    return Bytes(kBytes, static_cast<std::uint8_t>(number + 1));
  };
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  std::vector<Array> arrays;
  for (std::size_t number = 0; number < kArrays; ++number) {
    put(ns, std::to_string(number), content_of(number));
    arrays.push_back(ns.array(std::to_string(number)));
  }
  PretendGpu gpu(AccessOptions{.gpu_memory = 4_GiB, .cache = 1_GiB});
  const auto cached = CachedRuns::make(gpu, arrays, {{"all", ArrayRuns(kArrays, {{0, kBytes}})}});
  ASSERT_NE(cached, nullptr);

  EXPECT_THROW(cached->fill([](std::size_t) { throw std::logic_error("stop"); }), std::logic_error);
  std::vector<std::size_t> announced{0};
  const auto check = [&](std::size_t arrived) {
    for (std::size_t number = announced.back(); number < arrived; ++number) {
      const Bytes stored = content_of(number);
      EXPECT_EQ(std::memcmp(cached->placed()[0].at(number, 0), stored.data(), kBytes), 0) << number;
    }
    if (arrived > announced.back()) announced.push_back(arrived);
  };
  cached->fill(check);
  EXPECT_EQ(announced, (std::vector<std::size_t>{0, 1, 2, kArrays}));

  const std::uint64_t read = gpu.counters().of(Path::automatic).bytes_read;
  cached->fill();
  EXPECT_EQ(gpu.counters().of(Path::automatic).bytes_read, read);
}

}  // namespace
}  // namespace pmgpu::test
