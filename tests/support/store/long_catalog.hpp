#pragma once

#include <pmgpu/namespace.hpp>

namespace pmgpu::test {

inline constexpr std::string_view kFillerName = "filler";

/// Adds an empty array whose attribute takes the catalog past the superblocks, into a block.
inline void lengthen_catalog(Namespace& ns) {
  Transaction tx = ns.begin();
  tx.create<std::uint8_t>(kFillerName, {0}, {{"text", std::string(5000, 'a')}});
  tx.commit();
}

}  // namespace pmgpu::test
