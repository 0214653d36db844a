#include "access/services/persist_service.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

PersistService::PersistService(const Processor& processor, const std::shared_ptr<Store>& store,
                               std::shared_ptr<EditMemory> memory, const std::string& array_name,
                               unsigned queues)
    : RingService(processor, {"persist array " + quote(array_name), "pmgpu-persist", queues},
                  store),
      memory_(std::move(memory)),
      array_name_(array_name) {}

Error PersistService::explain(ring::KernelFault fault, std::uint64_t /*subject*/) const {
  if (fault == ring::KernelFault::stalled) {
    return {Errc::timed_out,
            fmt::format("a kernel gave up waiting for array {} to be persisted: the medium has "
                        "stalled, or the kernel did not run on the stream that launch() was given",
                        quote(array_name_))};
  }
  return {Errc::invalid_argument,
          fmt::format("a kernel asked to persist elements outside its map of array {}",
                      quote(array_name_))};
}

std::uint64_t PersistService::answer(ring::HostQueue& queue, std::uint64_t first) {
  // A flush costs the same in any company, so its answer should not wait. A sync is for sharing.
  const bool is_copy = memory_->writes_blocks();
  const std::uint64_t most_slots = is_copy ? ring::kSlots : 128;
  // Kernels see progress only between rounds, even on a disk that writes 2 MiB a second.
  const std::uint64_t most_bytes =
      is_copy ? std::clamp<std::uint64_t>(kernel_patience().count() * 1_KiB, 256_KiB, 64_MiB)
              : 256_KiB;
  thread_local std::vector<Extent> parts;
  parts.clear();
  for (std::uint64_t bytes = 0; parts.size() < most_slots && bytes < most_bytes;) {
    const auto slot = request(queue, first + parts.size());
    if (!slot) break;
    const Extent part{slot->offset(), slot->bytes()};
    if (part.bytes == 0 || !memory_->blocks().contains(part)) {
      fail(Errc::invalid_argument, "a kernel has overwritten the persist ring of array {}",
           quote(array_name_));
    }
    parts.push_back(part);
    bytes += is_copy ? part.widened(kBlockBytes).bytes : part.bytes;
  }
  if (parts.empty()) return 0;
  memory_->write_back(parts);
  memory_->sync();
  return parts.size();
}

}  // namespace pmgpu::detail
