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

/// Checks what an object keeps aside, once its own arrays have been checked. If `report` has it as
/// damaged, its faults are the problems from `first_problem` on. To `repair`, the caller holds the
/// writer's lock.
void check_aside(const std::shared_ptr<Store>& store, const std::string& name,
                 const ObjectRecord& object, bool repair, std::size_t first_problem,
                 CheckReport& report);

}  // namespace pmgpu::detail
