#pragma once

// As the calls of Namespace.

#include <cstdint>
#include <memory>
#include <string_view>

#include "store/store.hpp"

namespace pmgpu::detail {

/// Its generation. Throws Errc::not_found.
std::uint64_t find_snapshot(std::string_view store_name, const Catalog& catalog,
                            std::string_view name);

void create_snapshot(Store& store, std::string_view name);
void remove_snapshot(Store& store, std::string_view name);
void restore_snapshot(const std::shared_ptr<Store>& store, std::string_view name);

}  // namespace pmgpu::detail
