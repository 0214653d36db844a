#pragma once

// Verifying a checkpoint's saves, and going back to the older one.

#include <functional>
#include <memory>
#include <string>

#include "store/store.hpp"

namespace pmgpu::detail {

/// Runs `step` for each number below `count`, on many threads, and throws what one of them threw.
using RunSteps =
    std::function<void(std::uint64_t count, const std::function<void(std::uint64_t)>& step)>;

/// Reads these members of object `name`, by default on this thread's team, and throws as a read
/// does.
void verify_members(const std::shared_ptr<Store>& store, const std::string& name,
                    const ArrayRecords& arrays, const RunSteps& run = {});
/// The same, but false if one is damaged or the medium fails to read it.
bool are_whole(const std::shared_ptr<Store>& store, const std::string& name,
               const ArrayRecords& arrays, const RunSteps& run = {});

/// For an array that no reader locks, such as the redo log: what is wrong with it, unless a later
/// commit has let its space go. With `repaired`, it mends checksum pages and notes that there.
std::optional<std::string> fault_in_unlocked(const std::shared_ptr<Store>& store,
                                             const std::string& label, const ArrayRecord& record,
                                             std::vector<std::string>* repaired = nullptr);

/// Checks what an object keeps aside, once its own arrays have been checked. If `report` has it as
/// damaged, its faults are the problems from `first_problem` on. With a `repairer` it repairs.
void check_aside(const std::shared_ptr<Store>& store, const std::string& name,
                 const ObjectRecord& object, const Writer* repairer, std::size_t first_problem,
                 CheckReport& report);

}  // namespace pmgpu::detail
