#include "access/processor.hpp"

#include "access/host_memory.hpp"
#include "access/p2p.hpp"
#include "access/ring.hpp"
#include "base/numa.hpp"

namespace pmgpu::detail {

Processor::Processor(const AccessOptions& options)
    : options_(options), host_budget_(make_host_budget(options.host_memory)) {}

Processor::~Processor() = default;

int Processor::numa_node() const {
  const std::filesystem::path folder = pci_folder();
  return folder.empty() ? kAnyNode : numa_node_of(folder);
}

PinnedMemory Processor::allocate_pinned(std::uint64_t bytes, std::string_view purpose) {
  auto charge = host_budget_.charge(bytes, purpose);
  const auto mapping = Mapping::for_device(bytes, numa_node());
  auto address = attach(mapping);
  return {mapping->bytes().data(), {address.get(), [charge, address](std::byte*) {}}};
}

Ring& Processor::ring(Path path, Mode direction) {
  const std::scoped_lock guard(mutex_);
  std::unique_ptr<Ring>& ring = rings_[{path, direction}];
  if (!ring) {
    ring = std::make_unique<Ring>(
        path == Path::p2p ? make_p2p_lanes(*this) : make_staged_lanes(*this), numa_node());
  }
  return *ring;
}

Workers& Processor::workers() {
  constexpr unsigned kCount = 16;
  const std::scoped_lock guard(mutex_);
  if (!workers_) workers_ = std::make_unique<Workers>(kCount, numa_node());
  return *workers_;
}

}  // namespace pmgpu::detail
