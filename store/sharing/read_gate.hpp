#pragma once

// How reads of an array and changes in place take turns, within a process and between processes. A
// reader raises its flag and then looks for the writer's, and the writer does the reverse, so at
// least one sees the other. The writer gives way.

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/threads/interruption.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// Whether a writer on the holder's thread ends the hold, since it would otherwise wait for itself.
/// The read is then `changed`.
enum class Yield : bool {
  never,           ///< the hold ends without its caller's help
  to_this_thread,  ///< the caller's code may run meanwhile
};

/// While it lasts, changes in place to its array wait. It does not keep the namespace open.
using ReadHold = std::shared_ptr<const void>;

/// Waits for a change that is under way. For an open edit it waits a second, and only once.
[[nodiscard]] ReadHold hold_off_changes(Store& store, std::uint64_t array_id, Yield yield);

/// Whether another handle has an edit of the array open. The caller has a hold.
[[nodiscard]] bool is_edited_elsewhere(Store& store, std::uint64_t array_id);

/// The writer's lock, taken once no read holds the arrays. New holds wait while it lives. Only its
/// own wait can be interrupted.
class ChangeGate {
 public:
  /// It calls `find_ids` under that lock, which the caller must not hold: a reader may need it.
  ChangeGate(Store& store, const std::function<std::vector<std::uint64_t>()>& find_ids);

 private:
  std::unique_lock<std::recursive_mutex> writer_;
  std::shared_ptr<const void> flags_;
  std::optional<Interruptible> paused_;
};

}  // namespace pmgpu::detail
