#pragma once

#include <pmgpu/devices.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

/// Gives objects a copy on the fastest device, from the one that was read most often for its size
/// down. For room it takes back such copies of objects that are read less.
void copy_most_read(const Writer& writer, const Progress& progress, PlaceReport& report);

}  // namespace pmgpu::detail
