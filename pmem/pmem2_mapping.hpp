#pragma once

#include <cstddef>
#include <memory>

#include "base/os/file.hpp"
#include "base/os/mapping.hpp"

struct pmem2_map;

namespace pmgpu::detail {

/// A mapping, and how stores to it become durable.
struct PersistentMapping {
  std::shared_ptr<Mapping> memory;
  /// `sync` where flushing the CPU's caches achieves nothing; the functions are then null.
  Durability durability = Durability::sync;
  /// Both drain before they return, since a fence covers only its own thread's flushes.
  void* (*copy_and_persist)(void* target, const void* source, std::size_t bytes,
                            unsigned flags) = nullptr;
  void (*persist)(const void* first, std::size_t bytes) = nullptr;
  /// The two halves of `persist`.
  void (*flush)(const void* first, std::size_t bytes) = nullptr;
  void (*drain)() = nullptr;
  pmem2_map* handle = nullptr;

  void deep_flush(Extent part) const;
};

PersistentMapping map_with_libpmem2(const File& file, Extent extent, Mode mode,
                                    std::uint64_t alignment);

}  // namespace pmgpu::detail
