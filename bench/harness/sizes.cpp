#include "bench/harness/sizes.hpp"

#include <bit>

#include <pmgpu/units.hpp>

namespace pmgpu::bench {
namespace {

/// Bytes of each kind of room for one byte, row or vertex, with the baseline's. Host memory also
/// holds a tmpfs, and only half of the rest may be pinned.
struct Needs {
  double host_memory = 0;
  double gpu_memory = 0;
  double pmem = 0;
  double disk = 0;
};

std::uint64_t halve_to_fit(std::uint64_t wanted, std::uint64_t least, const Needs& needs,
                           const Room& room) {
  const auto fits = [&](double each, std::uint64_t free) {
    return each * static_cast<double>(wanted) <= static_cast<double>(free);
  };
  for (; wanted / 2 >= least; wanted /= 2) {
    if (fits(needs.host_memory, room.host_memory) && fits(needs.gpu_memory, room.gpu_memory) &&
        fits(needs.pmem, room.pmem) && fits(needs.disk, room.disk)) {
      break;
    }
  }
  return wanted;
}

Sizes wanted_sizes(On on, bool quick) {
  if (on == On::cpu) {
    return {.disk_bytes = quick ? 128_MiB : 2_GiB,
            .table_rows = quick ? 2'000'000U : 60'000'000U,
            .graph_scale = quick ? 17U : 20U};
  }
  if (quick) return {1_GiB, 2_GiB, 256_MiB, 1_GiB, 64_MiB, 20'000'000, 20};
  return {8_GiB, 32_GiB, 8_GiB, 8_GiB, 1_GiB, 600'000'000, 26};
}

}  // namespace

Sizes sizes_for(const Room& room, On on, bool quick) {
  const Sizes wanted = wanted_sizes(on, quick);
  const std::uint64_t vertices =
      halve_to_fit(std::uint64_t{1} << wanted.graph_scale, 1U << 14U, {768, 320, 200, 384}, room);
  return {
      .pmem_bytes = halve_to_fit(wanted.pmem_bytes, 64_MiB, {5, 2.1, 2.1, 0}, room),
      .gather_bytes = halve_to_fit(wanted.gather_bytes, 256_MiB, {2.5, 0, 1.05, 0}, room),
      .disk_bytes =
          halve_to_fit(wanted.disk_bytes, 128_MiB, {on == On::cpu ? 2.5 : 0, 1.1, 0, 3}, room),
      .random_read_bytes = halve_to_fit(wanted.random_read_bytes, 1_GiB, {0.25, 0, 0, 1.5}, room),
      .transfer_bytes = halve_to_fit(wanted.transfer_bytes, 16_MiB, {8, 4, 0, 0}, room),
      .table_rows = halve_to_fit(wanted.table_rows, 100'000, {80, 30, 20, 0}, room),
      .graph_scale = static_cast<unsigned>(std::countr_zero(vertices))};
}

}  // namespace pmgpu::bench
