#include "access/processor/processor.hpp"

#include "access/paths/p2p.hpp"
#include "access/transfer/buffer_pool.hpp"
#include "base/os/numa.hpp"

namespace pmgpu::detail {

Processor::Processor(const Context& context, std::optional<int> gpu)
    : options_(context.access),
      host_budget_(make_host_budget(0, context)),
      device_state_(context.shared->device(gpu)) {}

Processor::Processor(const AccessOptions& options)
    : Processor(Context(RunOptions{.access = options})) {}

int Processor::numa_node() const {
  const std::filesystem::path folder = pci_folder();
  return folder.empty() ? kAnyNode : numa_node_of(folder);
}

PinnedMemory Processor::allocate_pinned(std::uint64_t bytes, std::string_view purpose) {
  auto charge = host_budget_.charge(bytes, purpose);
  const auto mapping = Mapping::for_device(bytes, numa_node());
  // The driver would fault the pages in on one thread. A pool, made under a lock, is smaller.
  if (is_gpu() && bytes >= 256_MiB) populate_pages(mapping->pages(), Mode::write);
  auto address = attach(mapping);
  return {mapping->bytes().data(), {address.get(), [charge, address](std::byte*) {}}};
}

std::function<void()> Processor::thread_set_up() const {
  return [cpus = cpus_of_node(numa_node())] { confine_thread_to(cpus); };
}

BufferPool& Processor::buffer_pool(Path path, Mode direction) {
  const bool p2p = path == Path::p2p;
  const std::scoped_lock guard(device_state_->mutex);
  auto& [used, refusal] = pools_[{path, direction}];
  std::shared_ptr<BufferPool>& newest = device_state_->newest_pools[{path, direction}];
  if (newest && !newest->is_spoilt() && (used.empty() || used.back() != newest)) {
    used.push_back(newest);
  }
  // One that was made while the budget was nearly spent is followed by a larger one.
  const auto [count, bytes_each] = shape_pool(p2p ? own_budget() : host_budget_, kBlockBytes);
  if (refusal.empty() && (used.empty() || used.back()->bytes() * 4 <= count * bytes_each)) {
    try {
      newest = used.emplace_back(std::make_shared<BufferPool>(
          p2p ? make_p2p_buffers(*this) : make_staged_buffers(*this), thread_set_up()));
    } catch (const Error& error) {
      if (used.empty() && (!p2p || error.code() != Errc::path_unavailable)) throw;
      refusal = error.what();
    }
  }
  if (used.empty()) throw Error(Errc::path_unavailable, refusal);
  return *used.back();
}

Workers& Processor::workers() {
  constexpr unsigned kCount = 16;
  const std::scoped_lock guard(device_state_->mutex);
  std::shared_ptr<Workers>& workers = device_state_->workers;
  if (!workers) workers = std::make_shared<Workers>(kCount, thread_set_up());
  return *workers;
}

}  // namespace pmgpu::detail
