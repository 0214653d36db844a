#pragma once

#include <memory>

#include <pmgpu/namespace.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

CheckReport check_store(const std::shared_ptr<Store>& store, const CheckOptions& options);

}  // namespace pmgpu::detail
