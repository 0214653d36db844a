#include <cooperative_groups.h>

#include <array>
#include <cstring>

#include <pmgpu/paged.cuh>

#include "base/random.hpp"
#include "support/gpu/device_bytes.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

namespace cg = cooperative_groups;

constexpr unsigned kBlockThreads = 256;

struct Twelve {
  std::array<std::uint32_t, 3> words;
};

__device__ std::uint64_t thread_number() {
  return (std::uint64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
}

template <class Ref>
__global__ void follow_kernel(Ref a, Ref b, std::uint64_t stride, std::uint32_t* out) {
  out[thread_number()] = a[b[thread_number() * stride % b.size()]];
}

/// Each thread of a warp picks its own array.
template <class Ref>
__global__ void either_kernel(Ref a, Ref b, std::uint32_t* out) {
  const Ref own = threadIdx.x % 2 == 0 ? a : b;
  out[thread_number()] = own[thread_number()];
}

template <class Ref, class T>
__global__ void copy_each_kernel(Ref from, std::uint64_t count, T* out) {
  if (thread_number() < count) out[thread_number()] = from[thread_number()];
}

/// Warp w copies 1500 elements from 1500 w on: together if w is even, and otherwise by one thread.
template <class Ref>
__global__ void copy_ranges_kernel(Ref from, std::uint32_t* out) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const std::uint64_t number = thread_number() / 32;
  if (number % 2 == 0) {
    from.read(warp, 1500 * number, 1500, out + (1500 * number));
  } else if (warp.thread_rank() == 0) {
    from.read(1500 * number, 1500, out + (1500 * number));
  }
}

class GpuPagedTest : public MediumTest {
 protected:
  static constexpr std::uint64_t kHostBudget = 1_MiB;
  /// Each of the two arrays is ten times the budget.
  static constexpr std::uint64_t kCount = 10 * kHostBudget / sizeof(std::uint32_t);

  void SetUp() override {
    require_gpu();
    if (IsSkipped() || HasFailure()) return;
    gpu_ = std::make_unique<Gpu>(0, AccessOptions{.host_memory = kHostBudget});
    Transaction tx = ns_.begin();
    for (std::uint64_t i = 0; i < kCount; ++i) {
      a_[i] = static_cast<std::uint32_t>(random_at(1, i));
      b_[i] = random_at(2, i) % kCount;
    }
    tx.create<std::uint32_t>("a", {kCount}).write<std::uint32_t>(0, a_);
    tx.create<std::uint32_t>("b", {kCount}).write<std::uint32_t>(0, b_);
    tx.commit();
  }

  [[nodiscard]] Paged<std::uint32_t> open(const char* name, std::uint64_t cache_bytes) const {
    return {gpu(), ns_.array(name), {cache_bytes}};
  }
  [[nodiscard]] const Gpu& gpu() const { return *gpu_; }
  static bool maps() {
    return GetParam() == MediumKind::memory || GetParam() == MediumKind::devdax;
  }

  /// Gives `launch(a, b, out)` the refs of both arrays, and returns the `count` words of `out`.
  template <class Launch>
  static std::vector<std::uint32_t> run(const Paged<std::uint32_t>& a,
                                        const Paged<std::uint32_t>& b, std::uint64_t count,
                                        Launch launch) {
    const DeviceBytes out(Bytes(count * sizeof(std::uint32_t)));
    a.launch(nullptr, [&](auto of_a) {
      using RefOfA = decltype(of_a);  // in the inner lambda, GCC 12 adds a const
      b.launch(nullptr, [&](auto of_b) {
        if constexpr (std::is_same_v<RefOfA, decltype(of_b)>) {
          launch(of_a, of_b, reinterpret_cast<std::uint32_t*>(out.data()));
        } else {
          ADD_FAILURE() << "the arrays took different paths";
        }
      });
    });
    b.wait(nullptr);
    a.wait(nullptr);
    std::vector<std::uint32_t> words(count);
    std::memcpy(words.data(), out.to_host().data(), count * sizeof(std::uint32_t));
    return words;
  }

  Namespace ns_ = medium_.create();
  std::unique_ptr<Gpu> gpu_;
  std::vector<std::uint32_t> a_ = std::vector<std::uint32_t>(kCount);
  std::vector<std::uint32_t> b_ = std::vector<std::uint32_t>(kCount);
};
ON_ALL_MEDIA(GpuPagedTest);

TEST_P(GpuPagedTest, ALookUpThroughALookUpNeedsFewerFramesThanWarps) {
  const auto a = open("a", 256_KiB);
  const auto b = open("b", 32_KiB);
  EXPECT_EQ(a.path().path, maps() ? Path::mapped : Path::staged);
  // With 512, pairs of lanes hold all of b's frames while others of their warp wait for one.
  for (const auto& [grid, stride] :
       {std::pair(128U, 1U), std::pair(8U, 512U), std::pair(8U, 1021U)}) {
    const auto found =
        run(a, b, std::uint64_t{grid} * kBlockThreads,
            [grid = grid, stride = stride](auto of_a, auto of_b, std::uint32_t* out) {
              follow_kernel<<<grid, kBlockThreads>>>(of_a, of_b, stride, out);
            });
    for (std::uint64_t i = 0; i < found.size(); ++i)
      ASSERT_EQ(found[i], a_[b_[i * stride % kCount]]);
  }
}

TEST_P(GpuPagedTest, AGridLargerThanTheGpuSeesNoOldBytesInReusedFrames) {
  const auto found = run(
      open("a", 32_KiB), open("b", 32_KiB), kCount, [](auto of_a, auto of_b, std::uint32_t* out) {
        either_kernel<<<kCount / kBlockThreads, kBlockThreads>>>(of_a, of_b, out);
      });
  for (std::uint64_t i = 0; i < kCount; ++i) ASSERT_EQ(found[i], (i % 2 == 0 ? a_ : b_)[i]);
}

TEST_P(GpuPagedTest, ThreadsThatWantOnePageMakeOneRequest) {
  constexpr std::uint64_t kPages = 32;
  const auto found =
      run(open("a", 256_KiB), open("b", 32_KiB), kPages * 1024,
          [](auto of_a, auto, std::uint32_t* out) {
            copy_each_kernel<<<kPages * 4, kBlockThreads>>>(of_a, kPages * 1024, out);
          });
  EXPECT_TRUE(std::equal(found.begin(), found.end(), a_.begin()));
  EXPECT_EQ(gpu().counters(Path::staged).requests, maps() ? 0 : kPages);
}

TEST_P(GpuPagedTest, RangesAndElementsMayLieAcrossPages) {
  const auto found = run(open("a", 64_KiB), open("b", 32_KiB), 80UL * 1500,
                         [](auto of_a, auto, std::uint32_t* out) {
                           copy_ranges_kernel<<<10, kBlockThreads>>>(of_a, out);
                         });
  EXPECT_TRUE(std::equal(found.begin(), found.end(), a_.begin()));

  const Bytes bytes = random_bytes(5000 * sizeof(Twelve), 1);
  put(ns_, "odd", bytes);
  const Paged<const Twelve> odd(gpu(), ns_.array("odd"), {32_KiB});
  const DeviceBytes out(Bytes(bytes.size()));
  odd.launch(nullptr, [&](auto ref) {
    copy_each_kernel<<<20, kBlockThreads>>>(ref, 5000, reinterpret_cast<Twelve*>(out.data()));
  });
  odd.wait(nullptr);
  EXPECT_TRUE(out.to_host() == bytes);
}

TEST_P(GpuPagedTest, FailuresReachTheCallerAndEndTheKernel) {
  const auto copy = [&](std::uint64_t count) {
    run(open("a", 64_KiB), open("b", 32_KiB), count, [count](auto of_a, auto, std::uint32_t* out) {
      const auto grid = static_cast<unsigned>(ceil_div(count, kBlockThreads));
      copy_each_kernel<<<grid, kBlockThreads>>>(of_a, count, out);
    });
  };
  EXPECT_FAILS(invalid_argument, "array 'a' has 2621440 elements, so element 2621440,",
               copy(kCount + 1));
  ruin(medium_, record_of(ns_.array("a")), 1_MiB);
  EXPECT_FAILS(damaged, "the block at byte 1048576 fails", copy(kCount));
}

}  // namespace
}  // namespace pmgpu::test
