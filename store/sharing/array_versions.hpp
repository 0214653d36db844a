#pragma once

// Which state of an array a read sees. A handle follows changes in place, so a read first holds
// them off, and then takes the newest state.

#include <memory>
#include <vector>

#include <pmgpu/array.hpp>

#include "store/sharing/read_gate.hpp"

namespace pmgpu::detail {

class StoredArray;

/// Null for an array that cannot change: a member of a group, or a fixed version.
[[nodiscard]] ReadHold hold_for_reading(const Array& array, Yield yield = Yield::to_this_thread);

/// What a read, map or transfer that starts now should see.
std::shared_ptr<const StoredArray> current_version(const Array& array);

/// For reading in many calls: a handle that stays in the newest state, and is `changed` once that
/// is no more. It keeps `hold`.
[[nodiscard]] Array fixed_version(const Array& array, ReadHold hold);
/// The same, holding off changes while it lives.
[[nodiscard]] inline Array held(const Array& array, Yield yield = Yield::to_this_thread) {
  return fixed_version(array, hold_for_reading(array, yield));
}

/// The same in a passing snapshot, so that changes need not wait. It is read by the path `staged`.
/// An array with an open edit has no committed state, and is held() instead.
[[nodiscard]] Array passing(const Array& array);
/// Replaces each by that, in one snapshot. Throws Errc::changed if no one commit had them all in
/// those states.
void pass_together(const std::vector<Array*>& arrays);

/// Of an array that `snapshot` shows as `record`.
std::shared_ptr<const StoredArray> version_in(const std::shared_ptr<SnapshotHold>& snapshot,
                                              const std::shared_ptr<Store>& store,
                                              const std::string& name, const ArrayRecord& record);

/// Whether it has been changed in place or is in a snapshot, and another handle has the namespace
/// open for writing.
[[nodiscard]] bool may_change_soon(const Array& array);

/// A handle that follows the changes to this plain array.
Array handle_of(std::shared_ptr<Store> store, std::string name, ArrayRecord record);

}  // namespace pmgpu::detail
