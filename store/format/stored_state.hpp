#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/format/catalog.hpp"
#include "store/format/superblock.hpp"

namespace pmgpu::detail {

/// The newest commit, and the state of each copy of its metadata.
struct StoredState {
  Superblock superblock;
  Catalog catalog;

  std::array<Page, 2> superblock_pages{};
  std::size_t newest_copy = 0;
  bool superblocks_are_sound = false;
  std::vector<std::byte> catalog_bytes;
  std::array<bool, 2> catalog_is_sound{};
  /// The damaged copies, in words. A superblock that is merely a commit behind is none.
  std::vector<std::string> faults;
};

enum class Pin : bool { no, yes };
enum class IfCutShort : bool { refuse, read_what_is_left };

/// Safe beside a live writer. With Pin::yes the arrays' extents are left locked, so that no writer
/// reuses them while `medium` lives.
StoredState read_stored_state(Medium& medium, Pin pin, IfCutShort if_cut = IfCutShort::refuse);

/// True if either superblock has the magic, whatever the state of the rest.
bool looks_like_a_namespace(Medium& medium);

}  // namespace pmgpu::detail
