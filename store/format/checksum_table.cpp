#include "store/format/checksum_table.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {

std::uint64_t checksum_table_bytes(std::uint64_t blocks) {
  return ceil_div(blocks, kSumsPerPage) * kBlockBytes;
}

// The seed keeps a page of another namespace, array or position from passing for this one.
std::uint32_t ChecksumTable::checksum_of(const TablePage& page, std::uint64_t index) const {
  const std::array<std::uint64_t, 2> place{array_.id, index};
  const std::uint32_t seed = crc32c(std::as_bytes(std::span(place)), crc32c(uuid_));
  return crc32c(std::as_bytes(std::span(page.sums)), seed);
}

bool ChecksumTable::load(std::size_t copy, std::uint64_t index, TablePage& page) const {
  return try_read(medium_, array_.table_offsets[copy] + (index * kBlockBytes),
                  std::as_writable_bytes(std::span(&page, 1))) &&
         page.checksum == checksum_of(page, index);
}

// An append, or an edit that closes, rewrites one copy and then the other, and may be caught at
// each.
bool ChecksumTable::read_page(std::uint64_t index, TablePage& page) const {
  if (array_.is_small()) {
    page = {};
  } else if (!load(0, index, page)) {
    for (TablePage failed = page; !load(1, index, page) && !load(0, index, page); failed = page) {
      if (page == failed) return false;
    }
  }
  if (const std::uint64_t last = array_.blocks() - 1;
      array_.last_sum && last / kSumsPerPage == index)
    page.sums[last % kSumsPerPage] = *array_.last_sum;
  return true;
}

Extent ChecksumTable::blocks_of(std::uint64_t index) const {
  constexpr std::uint64_t kBytes = kSumsPerPage * kBlockBytes;
  return array_.all_blocks().overlap({index * kBytes, kBytes});
}

void ChecksumTable::write(std::span<const std::uint32_t> sums, std::uint64_t first_page) const {
  std::vector<TablePage> pages(ceil_div(sums.size(), kSumsPerPage));
  for (std::uint64_t i = 0; i < pages.size(); ++i) {
    const auto rest = sums.subspan(i * kSumsPerPage);
    std::copy_n(rest.begin(), std::min(rest.size(), kSumsPerPage), pages[i].sums.begin());
    pages[i].checksum = checksum_of(pages[i], first_page + i);
  }
  write_pages(first_page, pages);
}

void ChecksumTable::write_pages(std::uint64_t first, std::span<const TablePage> pages) const {
  for (const std::uint64_t offset : array_.table_offsets) {
    medium_.write(offset + (first * kBlockBytes), std::as_bytes(pages));
  }
}

void ChecksumTable::expect_read(std::uint64_t first_block, std::uint64_t blocks) const {
  const std::uint64_t start = first_block / kSumsPerPage * kBlockBytes;
  medium_.expect_read(
      {array_.table_offsets[0] + start, checksum_table_bytes(first_block + blocks) - start});
}

bool ChecksumTable::read(std::uint64_t first_block, std::span<std::uint32_t> sums) const {
  TablePage page;
  while (!sums.empty()) {
    const std::uint64_t index = first_block / kSumsPerPage;
    if (!read_page(index, page)) return false;
    const auto rest = std::span(page.sums).subspan(first_block % kSumsPerPage);
    const std::size_t count = std::min(rest.size(), sums.size());
    std::copy_n(rest.begin(), count, sums.begin());
    first_block += count;
    sums = sums.subspan(count);
  }
  return true;
}

std::vector<ChecksumTable::BadPage> ChecksumTable::find_bad_pages() const {
  std::vector<BadPage> bad;
  if (array_.is_small()) return bad;
  TablePage page;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    for (std::uint64_t index = 0; index < ceil_div(array_.blocks(), kSumsPerPage); ++index) {
      if (array_.in_place.unsealed.contains(blocks_of(index))) continue;
      if (!load(copy, index, page)) bad.push_back({copy, index});
    }
  }
  return bad;
}

bool ChecksumTable::repair(BadPage page) const {
  TablePage twin;
  if (!read_twin(page, twin)) return false;
  const Extent target{offset_of(page), kBlockBytes};
  medium_.reserve(target);
  medium_.write(target.offset, std::as_bytes(std::span(&twin, 1)));
  return true;
}

}  // namespace pmgpu::detail
