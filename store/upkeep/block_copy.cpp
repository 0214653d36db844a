#include "store/upkeep/block_copy.hpp"

#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

void copy_blocks(const DeviceSet& devices, const std::vector<Extent>& runs, std::uint64_t target) {
  constexpr std::uint64_t kStepBytes = 4_MiB;
  const std::vector<std::vector<Extent>> steps = cut_into_steps(runs, kStepBytes);
  parallel_for(total_bytes(runs), kStepBytes, [&](std::uint64_t begin, std::uint64_t end) {
    const auto buffer = Mapping::scratch(end - begin);
    const IoPiece copies{target + begin, buffer->bytes().first(end - begin)};
    devices.medium_at(runs.front().offset)
        .read_bulk(back_to_back(steps[begin / kStepBytes], copies.memory.data()));
    devices.medium_at(target).write_bulk({&copies, 1});
  });
}

}  // namespace pmgpu::detail
