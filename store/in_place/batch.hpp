#pragma once

#include <span>
#include <string>

#include "store/in_place/patches.hpp"
#include "store/sharing/read_gate.hpp"

namespace pmgpu::detail {

struct ArrayPatches {
  std::string name;
  std::uint64_t array_id = 0;
  Patches patches;
};

/// Waits for the reads of the batch's arrays, and keeps other threads from committing.
[[nodiscard]] ChangeGate pass_gate(Store& store, std::span<const ArrayPatches> batch);

/// Applies all of them durably, or none. Each array comes once. Sealed blocks that are touched
/// stay sealed, and are verified first unless they are trusted.
void commit_batch(const ChangeGate& passed, std::span<const ArrayPatches> batch);

}  // namespace pmgpu::detail
