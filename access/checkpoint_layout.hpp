#pragma once

// A checkpoint in the catalog; docs/format.md describes it.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "store/store.hpp"

namespace pmgpu::detail {

struct CheckpointBuffer {
  Dtype dtype{};
  Shape shape;
  std::span<std::byte> memory;  ///< the processor's
};

using CheckpointBuffers = std::map<std::string, CheckpointBuffer, std::less<>>;

/// One of a checkpoint's two sets of arrays.
struct SlotRecords {
  ArrayRecords arrays;
  ArrayRecord digests;
};

/// Null if there is no such object. Throws if it is something else.
std::shared_ptr<const ObjectRecord> find_checkpoint(const Store& store, const std::string& name);

std::uint64_t step_of(const ObjectRecord& checkpoint, const std::string& name);

/// Throws, naming the first that is missing or of another type or shape.
void require_buffers(const ArrayRecords& arrays, const CheckpointBuffers& buffers,
                     const std::string& name);

/// Takes the slot of two saves ago out of the catalog, durably, so that nothing trusts its digests
/// any more. Empty if there is none, if it does not suit the buffers, or if someone still reads it.
std::optional<SlotRecords> take_spare(Store& store, const std::string& name,
                                      const CheckpointBuffers& buffers);

enum class Predecessor : bool { dropped, kept_as_spare };

/// All of `slot` has been written or flushed.
void commit_slot(Store& store, const std::string& name, std::uint64_t step, SlotRecords slot,
                 Predecessor predecessor);

}  // namespace pmgpu::detail
