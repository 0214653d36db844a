#pragma once

// The one way in which sealed bytes, live checksum pages and parity change in place. A commit names
// the log, it is applied, and a second commit retires it. docs/format.md has its bytes.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/os/huge_vector.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/in_place/draft_log.hpp"
#include "store/in_place/patches.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

struct LogSection {
  std::uint64_t array_id = 0;
  LogTarget target{};
  Patches patches;
};

/// New pages for one array's checksum table, by ascending index.
struct TablePatches {
  std::vector<std::uint64_t> indices;
  HugeVector<TablePage> pages;

  [[nodiscard]] LogSection section(std::uint64_t array_id) const {
    return {array_id,
            LogTarget::tables,
            {kBlockBytes, indices, reinterpret_cast<const std::byte*>(pages.data())}};
  }
};

/// Commits `edit`, the sections and the `parity` that `log` has already as one change. For each
/// array whose data changes the caller holds a change, behind its ChangeGate. A failure before the
/// first commit changes nothing; a later one is the store's for good, and the next writer finishes
/// the work.
void commit_through_log(const Writer& writer, CatalogEdit edit,
                        std::span<const LogSection> sections, DraftLog& log,
                        const LogIndex& parity = {});
/// The same for a log that need not fit in memory. The caller has reserved its targets, and `edit`
/// says what it changes.
void commit_through_log(const Writer& writer, CatalogEdit edit, DraftLog& log,
                        const LogIndex& index);

/// Gives `blocks` of the array and its tables real space. A copy of a file may have holes or shared
/// blocks, and a store must not find the disk full.
void reserve_targets(const Store& store, const ArrayRecord& array,
                     const std::vector<Extent>& blocks);
/// The same for runs of its parity.
void reserve_parity(const Store& store, const ArrayRecord& array, const std::vector<Extent>& runs);
/// Throws if any copy of `blocks` has one that cannot be healed.
void require_no_bad_block(const StoredArray& array, Extent blocks);

/// It borrows `store`.
ReadLog reader_of_log(Store& store, const ArrayRecord& log);

/// Finishes what a writer left. Returns a warning if it cannot; a log that is damaged or given up
/// is retired, and its arrays are marked.
std::optional<std::string> replay_redo_log(const Writer& writer, IfStuck if_stuck);

}  // namespace pmgpu::detail
