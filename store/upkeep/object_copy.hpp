#pragma once

#include <functional>
#include <memory>

#include <pmgpu/maintenance.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

using OpenStore = std::function<std::shared_ptr<Store>()>;

/// As copy_objects. `open_source` gives a reader of the newest commit each time, and `open_target`
/// is called once the source is known to have the names.
CopyReport copy_between(const OpenStore& open_source, const OpenStore& open_target,
                        const CopyOptions& options);

}  // namespace pmgpu::detail
