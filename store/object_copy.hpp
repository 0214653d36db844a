#pragma once

#include <functional>
#include <memory>

#include <pmgpu/maintenance.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

/// As copy_objects. `open_target` is called once the source is known to have the names.
CopyReport copy_between(const std::shared_ptr<Store>& source,
                        const std::function<std::shared_ptr<Store>()>& open_target,
                        const CopyOptions& options);

}  // namespace pmgpu::detail
