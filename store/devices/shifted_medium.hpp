#pragma once

#include <memory>

#include "base/medium/medium.hpp"

namespace pmgpu::detail {

/// `own`, which it borrows, under the offsets that a namespace gives that device. Sizes, the Disk
/// and the place of an IoError stay the medium's own.
std::unique_ptr<Medium> shifted_to_device(Medium& own, unsigned device);

}  // namespace pmgpu::detail
