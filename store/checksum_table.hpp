#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/medium.hpp"
#include "store/catalog.hpp"
#include "store/format.hpp"

namespace pmgpu::detail {

/// The size of one copy of the table for `blocks` blocks of data.
std::uint64_t checksum_table_bytes(std::uint64_t blocks);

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

  void write(std::span<const std::uint32_t> sums) const;
  /// A hint that the sums of these blocks will be read.
  void expect_read(std::uint64_t first_block, std::uint64_t blocks) const;
  /// False if a page that is needed is damaged in both copies.
  [[nodiscard]] bool read(std::uint64_t first_block, std::span<std::uint32_t> sums) const;

  [[nodiscard]] std::vector<BadPage> find_bad_pages() const;
  /// Rewrites the page from its twin; false if that is damaged too.
  [[nodiscard]] bool repair(BadPage page) const;

 private:
  struct TablePage;
  [[nodiscard]] std::uint32_t checksum_of(const TablePage& page, std::uint64_t index) const;
  [[nodiscard]] bool load(std::size_t copy, std::uint64_t index, TablePage& page) const;

  Medium& medium_;
  const Uuid& uuid_;
  const ArrayRecord& array_;
};

}  // namespace pmgpu::detail
