#include "access/processor/processor.hpp"

#include "access/paths/p2p.hpp"
#include "access/transfer/buffer_pool.hpp"
#include "base/os/numa.hpp"
#include "base/threads/interruption.hpp"

namespace pmgpu::detail {

Processor::Processor(const Context& context, std::optional<int> gpu)
    : options_(context.access),
      gpu_number_(gpu.value_or(0)),
      host_budget_(context.shared->open_host_account()),
      device_state_(context.shared->device(gpu)),
      cache_(context.shared->cache()) {
  cache_->drop_unreachable(gpu);
}

Processor::Processor(const AccessOptions& options)
    : Processor(Context(RunOptions{.access = options})) {}

int Processor::numa_node() const {
  const std::filesystem::path folder = pci_folder();
  return folder.empty() ? kAnyNode : numa_node_of(folder);
}

ContextCache::Device Processor::own_memory() const {
  return is_gpu() ? ContextCache::Device(gpu_number_) : std::nullopt;
}

ContextCache::Pool Processor::pool_of_copies() const {
  return {ContextCache::Pool::Holds::copies, own_memory()};
}

std::uint64_t Processor::limit_of(const ContextCache::Pool& pool) const {
  if (pool != pool_of_copies()) return host_budget_.limit();
  return std::min(own_budget().limit(), options_.cache ? *options_.cache : own_memory_bytes() / 10);
}

ContextCache::Found Processor::find_kept(const StoredArray& array, const std::string& kind,
                                         Extent part) {
  return cache_->find(array, {kind, own_memory(), options_.path, options_.verify}, part);
}

void Processor::keep(const StoredArray& array, const std::string& kind,
                     std::shared_ptr<const ContextCache::Item> item) {
  if (options_.cache == 0) return;
  const std::uint64_t limit = limit_of(item->pool);
  cache_->keep(array, {kind, own_memory(), options_.path, options_.verify}, std::move(item), limit);
}

void Processor::make_room() {
  // A budget that is not named stands for the machine's memory, which all contexts share.
  const auto trim = [&](ContextCache::Device memory, bool is_named, const Budget& budget) {
    if (!is_named) return ContextCache::trim_process(memory, budget.left());
    cache_->trim(memory, budget.left());
  };
  trim({}, options_.host_memory != 0, host_budget_);
  if (is_gpu()) trim(own_memory(), options_.gpu_memory != 0, own_budget());
}

Address Processor::attach(const std::shared_ptr<Mapping>& mapping) {
  try {
    return attach_once(mapping);
  } catch (const NoReadOnlyPinning&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != Errc::path_unavailable ||
        !ContextCache::drop_idle_registrations_of_process())
      throw;
  }
  return attach_once(mapping);
}

ChargedMemory Processor::allocate_apart(std::uint64_t bytes, std::string_view purpose) {
  const Budget::Charge charge = own_budget().charge(bytes, purpose);
  make_room();
  bytes = std::max<std::uint64_t>(bytes, 1);  // so that it has an address
  try {
    return {charge, allocate_uncharged(bytes, purpose)};
  } catch (const Error& error) {
    if (error.code() != Errc::over_budget || !ContextCache::drop_idle_of_process()) throw;
  } catch (const std::bad_alloc&) {
    if (!ContextCache::drop_idle_of_process()) throw;
  }
  return {charge, allocate_uncharged(bytes, purpose)};
}

Address Processor::allocate(std::uint64_t bytes, std::string_view purpose) {
  const auto held = std::make_shared<ChargedMemory>(allocate_apart(bytes, purpose));
  return {held, held->address.get()};
}

Address Processor::allocate_for_loan(std::uint64_t bytes, std::string_view purpose,
                                     std::function<bool()> wait_for_users) {
  ChargedMemory held;
  if (const std::scoped_lock guard(spare_->mutex); spare_->memory && spare_->bytes == bytes)
    held = {own_budget().charge(bytes, purpose), std::move(spare_->memory)};
  if (!held.address) held = allocate_apart(bytes, purpose);
  return {held.address.get(),
          [held, bytes, spare = spare_, wait = std::move(wait_for_users)](std::byte*) mutable {
            if (!wait() || bytes > 1_MiB) return;
            // The one that it replaces is freed outside the lock.
            const std::scoped_lock guard(spare->mutex);
            spare->memory.swap(held.address);
            spare->bytes = bytes;
          }};
}

Budget::Charge Processor::charge_host(std::uint64_t bytes, std::string_view purpose) {
  Budget::Charge charge = host_budget_.charge(bytes, purpose);
  make_room();
  return charge;
}

PinnedMemory Processor::allocate_pinned(std::uint64_t bytes, std::string_view purpose) {
  const auto mapping = allocate_to_pin(bytes, purpose);
  auto address = attach(mapping);
  return {mapping->bytes().data(), {address.get(), [mapping, address](std::byte*) {}}};
}

std::shared_ptr<Mapping> Processor::allocate_to_pin(std::uint64_t bytes, std::string_view purpose) {
  auto charge = charge_host(bytes, purpose);
  const auto mapping = Mapping::for_device(bytes, numa_node());
  // The driver would fault the pages in on one thread.
  if (is_gpu() && bytes >= 32_MiB) {
    // A pool is made under a lock, which a signal's handler could need.
    const Interruptible paused(nullptr);
    populate_pages(mapping->pages(), Mode::write);
  }
  return {mapping.get(), [charge, mapping](Mapping*) {}};
}

std::function<void()> Processor::thread_set_up() const {
  return [cpus = cpus_of_node(numa_node())] { confine_thread_to(cpus); };
}

std::vector<std::unique_ptr<Copier>> Processor::make_copiers(unsigned count) {
  std::vector<std::unique_ptr<Copier>> copiers(count);
  for (auto& copier : copiers) copier = make_copier();
  return copiers;
}

BufferPool& Processor::buffer_pool(PoolKind kind) {
  const bool p2p = kind.path == Path::p2p;
  const std::scoped_lock guard(device_state_->mutex);
  auto& [used, refusal] = pools_[kind];
  std::shared_ptr<BufferPool>& newest = device_state_->newest_pools[kind];
  if (newest && !newest->is_spoilt() && (used.empty() || used.back() != newest)) {
    used.push_back(newest);
  }
  // One that was made while the budget was nearly spent is followed by a larger one.
  const auto [count, bytes_each] =
      shape_pool(p2p ? own_budget() : host_budget_, kBlockBytes, kind.feed);
  if (refusal.empty() && (used.empty() || used.back()->bytes() * 4 <= count * bytes_each)) {
    try {
      newest = used.emplace_back(std::make_shared<BufferPool>(
          p2p ? make_p2p_buffers(*this) : make_staged_buffers(*this, kind.feed), thread_set_up()));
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
