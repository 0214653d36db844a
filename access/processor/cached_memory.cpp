#include "access/processor/cached_memory.hpp"

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

CachedMemory::CachedMemory(Processor& processor, const Array& source, std::string kind)
    : processor_(&processor), source_(current_version(source)), kind_(std::move(kind)) {
  source_->store()->require_own_process();  // before the lock that follows
  made_at_ = source_->store()->trust().now();
}

bool CachedMemory::reuse(std::uint64_t least) {
  return reuse_if([least](const ContextCache::Item& item) { return item.part.bytes >= least; });
}

bool CachedMemory::reuse_if(const std::function<bool(const ContextCache::Item&)>& serves) {
  auto [item, is_trusted] = processor_->find_kept(*source_, kind_);
  if (!is_trusted || !serves(*item)) return false;
  charge_ = processor_->own_budget().try_charge(item->part.bytes);
  if (!charge_) return false;
  item_ = std::move(item);
  return true;
}

const ContextCache::Item& CachedMemory::allocate(std::uint64_t bytes, std::string_view purpose,
                                                 std::vector<ContextCache::CopiedRun> runs) {
  auto [charge, address] = processor_->allocate_apart(bytes, purpose);
  charge_ = std::move(charge);
  item_ = std::make_shared<ContextCache::Item>(ContextCache::Item{
      std::move(address), {0, bytes}, processor_->pool_of_copies(), made_at_, std::move(runs)});
  return *item_;
}

void CachedMemory::keep() {
  // Other borrowers read it on streams of their own.
  processor_->wait();
  processor_->keep(*source_, kind_, item_);
}

void CachedMemory::reuse_or_fill(std::uint64_t bytes, std::string_view purpose,
                                 const std::function<void(std::byte*)>& fill) {
  if (reuse(bytes)) return;
  allocate(bytes, purpose);
  fill(data());
  keep();
}

}  // namespace pmgpu::detail
