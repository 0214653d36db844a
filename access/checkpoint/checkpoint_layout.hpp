#pragma once

// How a checkpoint's saves stand to the buffers that are saved and restored.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "store/arrays/older_save.hpp"
#include "store/arrays/save_check.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

struct CheckpointBuffer {
  Dtype dtype{};
  Shape shape;
  std::span<std::byte> memory;  ///< the processor's
};

using CheckpointBuffers = std::map<std::string, CheckpointBuffer, std::less<>>;

std::uint64_t step_of(const Attributes& attributes, const std::string& name);

/// Throws, naming the first that is missing or of another type or shape.
void require_buffers(const ArrayRecords& arrays, const CheckpointBuffers& buffers,
                     const std::string& name);

/// Empty unless its arrays have just the names, types and shapes of the buffers.
std::optional<SaveRecords> if_suited(std::optional<SaveRecords> save,
                                     const CheckpointBuffers& buffers);

/// Also true if there is none that the next save could keep.
bool trusts_last_save(Store& store, const std::string& name);

enum class LastSave : std::uint8_t {
  whole,
  damaged,
  /// The save before it is whole, and so the only state that can be loaded.
  damaged_after_a_whole_one,
};

/// Reads it, and trusts it from then on if it is whole.
LastSave verify_last_save(const std::shared_ptr<Store>& store, const std::string& name,
                          const RunSteps& run);

}  // namespace pmgpu::detail
