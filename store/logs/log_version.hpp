#pragma once

#include <memory>
#include <string>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// One log of one commit, whose space the caller keeps. It borrows its parts.
struct LogVersion {
  const std::shared_ptr<Store>& store;
  const std::string& name;
  const ObjectRecord& object;

  [[nodiscard]] StoredArray member(const std::string& key) const {
    return {store, member_label(name, key), object.arrays.at(key)};
  }
};

}  // namespace pmgpu::detail
