#pragma once

#include <memory>
#include <span>
#include <string>

#include "store/patches.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

struct ArrayPatches {
  std::string name;
  std::uint64_t array_id = 0;
  Patches patches;
};

/// Applies all of them durably, or none. Each array comes once. Sealed blocks that are touched are
/// verified first, and stay sealed.
void commit_batch(const std::shared_ptr<Store>& store, std::span<const ArrayPatches> batch);

}  // namespace pmgpu::detail
