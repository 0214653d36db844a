#pragma once

// A checkpoint in the catalog; docs/format.md describes it.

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

/// Null if there is no such object. Throws if it is something else.
std::shared_ptr<const ObjectRecord> find_checkpoint(const Store& store, const std::string& name);

std::uint64_t step_of(const Attributes& attributes, const std::string& name);

/// Throws, naming the first that is missing or of another type or shape.
void require_buffers(const ArrayRecords& arrays, const CheckpointBuffers& buffers,
                     const std::string& name);

/// The save before the last, as the catalog has it now, if it suits the buffers.
std::optional<SaveRecords> find_spare(const Store& store, const std::string& name,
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

/// Takes the save before the last out of the catalog, durably, so that nothing trusts its digests
/// any more. Empty if there is none, if it does not suit the buffers, or if someone still reads it.
std::optional<SaveRecords> take_spare(Store& store, const std::string& name,
                                      const CheckpointBuffers& buffers);

/// Which of the checkpoint's saves stays beside a new one.
enum class Kept : std::uint8_t { none, last, older };

/// All of `save` has been written or flushed.
void commit_save(Store& store, const std::string& name, SaveRecords save, Kept kept);

}  // namespace pmgpu::detail
