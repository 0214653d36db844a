#pragma once

#include <pmgpu/devices.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

/// As Namespace::place().
PlaceReport place_objects(Store& store, const PlaceOptions& options);

}  // namespace pmgpu::detail
