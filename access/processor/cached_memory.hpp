#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// Memory of a processor that is filled from an array and then only read, so that the context can
/// keep it for later calls. It counts against its borrower's budget whoever has filled it, and so
/// a call fits the same budget with and without the cache.
class CachedMemory {
 public:
  /// The processor outlives it. `kind` tells apart what is made of one array.
  CachedMemory(Processor& processor, const Array& source, std::string kind);

  /// Takes what an earlier call has left, if that has `least` bytes or more and fits the budget.
  [[nodiscard]] bool reuse(std::uint64_t least);
  [[nodiscard]] bool reuse_if(const std::function<bool(const ContextCache::Item&)>& serves);
  /// Otherwise the caller fills this, and then calls keep().
  const ContextCache::Item& allocate(std::uint64_t bytes, std::string_view purpose,
                                     std::vector<ContextCache::CopiedRun> runs = {});
  void keep();
  /// All three steps. `fill` is given the memory, unless an earlier call has left it.
  void reuse_or_fill(std::uint64_t bytes, std::string_view purpose,
                     const std::function<void(std::byte*)>& fill);

  /// Null and 0 until it has memory.
  [[nodiscard]] std::byte* data() const { return item_ ? item_->address.get() : nullptr; }
  [[nodiscard]] std::uint64_t bytes() const { return item_ ? item_->part.bytes : 0; }

 private:
  Processor* processor_;
  std::shared_ptr<const StoredArray> source_;
  std::string kind_;
  Trust::Time made_at_;
  Budget::Charge charge_;
  std::shared_ptr<const ContextCache::Item> item_;
};

}  // namespace pmgpu::detail
