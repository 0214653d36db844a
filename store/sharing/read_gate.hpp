#pragma once

// How reads of an array and changes in place take turns, within a process and between processes. A
// reader raises its flag and then looks for the writer's, and the writer does the reverse, so at
// least one sees the other. The writer gives way.

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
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

/// Polls, and can be interrupted.
void wait_while(const std::function<bool()>& condition,
                double most_seconds = std::numeric_limits<double>::infinity());

/// For an append, which disturbs no read that has begun. New holds wait until the result ends.
[[nodiscard]] std::shared_ptr<const void> delay_new_reads(Store& store,
                                                          const std::vector<std::uint64_t>& ids);

/// A Writer, taken once no read holds the arrays. New holds wait while it lives.
struct ChangeGate {
  Writer writer;
  std::shared_ptr<const void> flags;
  Interruptible paused{nullptr};
};

/// It calls `find_ids` under a Writer, of which the caller must hold none: a reader may need one.
/// Only this wait can be interrupted.
[[nodiscard]] ChangeGate pass_gate(Store& store,
                                   const std::function<std::vector<std::uint64_t>()>& find_ids);

}  // namespace pmgpu::detail
