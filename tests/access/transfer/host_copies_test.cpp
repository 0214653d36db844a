#include "access/transfer/host_copies.hpp"

#include "access/transfer/read_queue.hpp"
#include "support/access/pretend_gpu.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

TEST(HostCopies, ComeAfterTheProcessorsWorkAndKeepEveryByte) {
  PretendGpu gpu;
  const Bytes bytes = random_bytes(5_MiB + 3, 1);
  Bytes on_gpu(bytes.size());
  Bytes back(bytes.size());
  gpu.give([&] { std::ranges::fill(on_gpu, 7); });
  upload_staged(gpu, on_gpu.data(), std::as_bytes(std::span(bytes)));
  gpu.give([&] { std::ranges::reverse(on_gpu); });
  download_staged(gpu, on_gpu.data(), std::as_writable_bytes(std::span(back)));
  EXPECT_TRUE(std::equal(back.rbegin(), back.rend(), bytes.begin()));
}

TEST(HostCopies, AnArrayIsPlacedVerifiedWithOrWithoutThePool) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  const Bytes bytes = random_bytes(kLeastStaged + 4097, 1);
  put(ns, "x", bytes);
  for (const std::uint64_t host_memory : {std::uint64_t{0}, 1_MiB}) {
    PretendGpu gpu(AccessOptions{.host_memory = host_memory});
    Bytes placed(bytes.size());
    place_all(gpu, placed.data(), ns.array("x"));
    EXPECT_TRUE(placed == bytes);
    EXPECT_EQ(gpu.counters().of(Path::staged).bytes_read > 0, host_memory == 0);
    ruin(medium, record_of(ns.array("x")), 20_MiB);
    EXPECT_FAILS(damaged, "fails its checksum", place_all(gpu, placed.data(), ns.array("x")));
    ruin(medium, record_of(ns.array("x")), 20_MiB);
  }
}

}  // namespace
}  // namespace pmgpu::test
