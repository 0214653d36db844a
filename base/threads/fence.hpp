#pragma once

#include <functional>

namespace pmgpu::detail {

/// A point in a stream of work. Any thread calls it to learn, without waiting, whether the work
/// before it is done; it throws if that work failed. An empty one has passed.
using Fence = std::function<bool()>;

}  // namespace pmgpu::detail
