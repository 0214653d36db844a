#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/format/catalog.hpp"
#include "store/format/superblock.hpp"

namespace pmgpu::detail {

/// Some of the catalog is in neither copy, behind a superblock that holds.
struct CatalogIsLost : Error {
  using Error::Error;
};

struct Commit {
  Superblock superblock;
  Catalog catalog;
};

/// The newest commit, and the state of each copy of its metadata.
struct StoredState : Commit {
  /// By the entries that were read, the oldest first.
  std::vector<RetiredArray> retired;

  std::array<Page, 2> superblock_pages{};
  std::size_t newest_copy = 0;
  bool superblocks_are_sound = false;
  /// In each copy of the catalog, by their numbers.
  std::array<std::vector<std::uint64_t>, 2> bad_catalog_blocks;
  /// The damaged copies, in words. A superblock that is merely a commit behind is none.
  std::vector<std::string> faults;
};

enum class Pin : bool { no, yes };
enum class IfCutShort : bool { refuse, read_what_is_left };

struct StateOptions {
  /// With Pin::yes the commit stays pinned while the medium lives, so no writer reuses its space.
  Pin pin = Pin::no;
  IfCutShort if_cut = IfCutShort::refuse;
  Mode mode = Mode::read;  ///< of the catalog
  /// If the log still goes on from this commit, only what has been added is read.
  const Commit* known = nullptr;
  /// Those of all devices, if there are more than the medium.
  const RangeLocks* locks = nullptr;
  /// Without it the log is only verified, and the catalog stays empty.
  bool decodes = true;
};

/// Safe beside a live writer.
StoredState read_stored_state(Medium& medium, const StateOptions& options = {});

/// The newest superblock alone. It throws as read_stored_state() does for one that is unusable.
Superblock read_superblock(Medium& medium);

/// True if either superblock has the magic, whatever the state of the rest.
bool looks_like_a_namespace(Medium& medium);

}  // namespace pmgpu::detail
