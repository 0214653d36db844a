#include "support/access/host_kernels.hpp"

#include <algorithm>
#include <numeric>

#include "access/checkpoint/cpu_capturer.hpp"
#include "store/handles.hpp"

namespace pmgpu::test {

std::unique_ptr<EditedMap> map_edit(const SharedGpu& gpu, Edit edit) {
  return std::make_unique<EditedMap>(gpu, kByteType, Handles::take_state(edit));
}

void run_threads(EditedMap& map, unsigned threads, const std::function<void(HostRef)>& kernel) {
  map.launch(
      [&](const ring::Target& target) {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (unsigned thread = 0; thread < threads; ++thread) {
          running.emplace_back(
              kernel, HostRef{reinterpret_cast<std::uint8_t*>(map.data()), target, thread});
        }
      },
      [] { return nullptr; });
}

void HostBatch::set(const UpdateLog& log, std::uint64_t index, std::uint64_t seed, Bytes& model) {
  std::byte* const place = log.append<HostMachine>(index);
  for (std::uint64_t i = 0; place != nullptr && i < log.unit_bytes; ++i) {
    const auto value = static_cast<std::uint8_t>(random_at(seed, i));
    place[i] = std::byte{value};
    model[(index * log.unit_bytes) + i] = value;
  }
}

void HostBatch::sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> /*scratch*/,
                     std::uint64_t* indices, std::byte* values) {
  std::vector<std::uint64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::uint64_t left, std::uint64_t right) {
    return std::pair(log.indices[left], left) < std::pair(log.indices[right], right);
  });
  for (std::uint64_t i = 0; i < count; ++i) {
    indices[i] = log.indices[order[i]];
    std::copy_n(log.values + (order[i] * log.unit_bytes), log.unit_bytes,
                values + (i * log.unit_bytes));
  }
}

void HostCheckpoint::capture(const Capture& work) {
  gpu_->give([work] { CpuCapturer().capture(work); });
}

void HostCheckpoint::capture_parity(const ParityCapture& work) {
  gpu_->give([work] { CpuCapturer().capture_parity(work); });
}

Fence HostCheckpoint::fence() {
  return [done = gpu_->fence(), fails = kernels_fail] {
    if (done() && fails) throw Error(Errc::cuda, "the kernel failed");
    return true;
  };
}

std::uint64_t HostCheckpoint::save(std::uint64_t step, bool afresh) {
  const std::uint64_t before = gpu_->counters().of(Path::automatic).bytes_written;
  start(step, afresh);
  state_.wait();
  return gpu_->counters().of(Path::automatic).bytes_written - before;
}

}  // namespace pmgpu::test
