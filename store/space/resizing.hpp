#pragma once

#include <memory>

#include <pmgpu/maintenance.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

// As in maintenance.hpp, for a writer that has no other handle: arrays move from under them.

SpaceReport compact_store(const std::shared_ptr<Store>& store, const Progress& progress = {});
SpaceReport resize_store(const std::shared_ptr<Store>& store, std::uint64_t size,
                         const Progress& progress = {});

}  // namespace pmgpu::detail
