#pragma once

// How a plain array gets room, and how rows are written into that. Each move is a commit of its
// own, which changes nothing that a reader sees.

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/commit/draft_array.hpp"
#include "store/in_place/parity_log.hpp"

namespace pmgpu::detail {

/// Moves those of the arrays that are small to blocks and tables of their own, so that they can be
/// changed in place. False if none is.
bool leave_shared_blocks(const Writer& writer, std::span<const std::uint64_t> array_ids);

/// The rows that a transaction adds to one array. They wait in arrays of their own.
class NewRows {
 public:
  void add(std::shared_ptr<DraftArray> rows);
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  void require_settled() const;
  void discard() const noexcept;

  /// For an array that is not committed: a new one, with these behind its rows.
  [[nodiscard]] std::shared_ptr<DraftArray> joined_to(const std::shared_ptr<Store>& store,
                                                      DraftArray& array) const;
  /// Moves the array to a place half as large again, unless it has room; false if it has.
  [[nodiscard]] bool make_room(const Writer& writer, std::uint64_t array_id) const;

  /// What is left to the redo log, since it shares a block or a table page with committed bytes.
  struct Joint {
    ArrayRecord longer;
    /// From the start of the array's short last block on.
    std::vector<std::byte> block;
    /// Of the new blocks whose sums go into its last page.
    std::vector<std::uint32_t> sums;
  };
  /// Writes all the rest behind the array's end, and adds it to `parity` unless that is null.
  [[nodiscard]] Joint write_behind(const StoredArray& array, ParityLog* parity) const;

 private:
  void read(std::uint64_t offset, std::span<std::byte> out) const;
  [[nodiscard]] std::vector<std::uint32_t> write_blocks(const StoredArray& array,
                                                        ParityLog* parity) const;

  std::map<std::uint64_t, std::shared_ptr<DraftArray>> parts_;  // by their ends
  std::uint64_t bytes_ = 0;
  std::uint64_t rows_ = 0;
};

}  // namespace pmgpu::detail
