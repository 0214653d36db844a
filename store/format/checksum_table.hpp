#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/format/catalog.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

inline constexpr std::uint64_t kSumsPerPage = (kBlockBytes / sizeof(std::uint32_t)) - 1;

/// The size of one copy of the table for `blocks` blocks of data.
std::uint64_t checksum_table_bytes(std::uint64_t blocks);

struct TablePage {
  std::array<std::uint32_t, kSumsPerPage> sums{};
  std::uint32_t checksum = 0;

  bool operator==(const TablePage&) const = default;
};

/// The two stored copies of an array's block checksums. Each page carries a checksum of its own,
/// so that reading part of an array reads only part of its table. It borrows its arguments.
class ChecksumTable {
 public:
  struct BadPage {
    std::size_t copy;
    std::uint64_t index;
  };

  ChecksumTable(Medium& medium, const Uuid& uuid, const ArrayRecord& array)
      : medium_(medium), uuid_(uuid), array_(array) {}

  /// Whole pages from `first_page` on, but for the table's last.
  void write(std::span<const std::uint32_t> sums, std::uint64_t first_page = 0) const;
  void write_pages(std::uint64_t first, std::span<const TablePage> pages) const;
  /// With the sum that the array's record has. False if it is damaged in both copies.
  [[nodiscard]] bool read_page(std::uint64_t index, TablePage& page) const;
  [[nodiscard]] std::uint32_t checksum_of(const TablePage& page, std::uint64_t index) const;
  /// The array's blocks, counted from its start, whose sums the page holds.
  [[nodiscard]] Extent blocks_of(std::uint64_t index) const;
  /// A hint that the sums of these blocks will be read.
  void expect_read(std::uint64_t first_block, std::uint64_t blocks) const;
  /// False if a page that is needed is damaged in both copies.
  [[nodiscard]] bool read(std::uint64_t first_block, std::span<std::uint32_t> sums) const;

  /// Leaves out pages that hold only sums of unsealed blocks, which a crash may have torn.
  [[nodiscard]] std::vector<BadPage> find_bad_pages() const;
  [[nodiscard]] std::uint64_t offset_of(BadPage page) const {
    return array_.table_offsets[page.copy] + (page.index * kBlockBytes);
  }
  [[nodiscard]] bool read_twin(BadPage page, TablePage& twin) const {
    return load(1 - page.copy, page.index, twin);
  }
  /// Rewrites the page from its twin; false if that is damaged too.
  [[nodiscard]] bool repair(BadPage page) const;

 private:
  [[nodiscard]] bool load(std::size_t copy, std::uint64_t index, TablePage& page) const;

  Medium& medium_;
  const Uuid& uuid_;
  const ArrayRecord& array_;
};

}  // namespace pmgpu::detail
