#include "store/arrays/checksum_cache.hpp"

#include <algorithm>

namespace pmgpu::detail {

ChecksumCache::ChecksumCache(std::uint64_t blocks, const Budget& budget) {
  const std::uint64_t room = std::min(budget.limit() / 16, budget.left() / 2) / sizeof(TablePage);
  const std::uint64_t places =
      std::max<std::uint64_t>(1, std::min(ceil_div(blocks, kSumsPerPage), room));
  charge_ = budget.charge(places * sizeof(TablePage), "keeping its checksums");
  page_in_.assign(places, kNoPage);
  pages_ = Mapping::anonymous(places * sizeof(TablePage));
}

bool ChecksumCache::read(const ChecksumTable& table, std::uint64_t block,
                         std::span<std::uint32_t> sums) {
  for (std::uint32_t& sum : sums) {
    const std::uint64_t index = block / kSumsPerPage;
    const std::uint64_t place = index % page_in_.size();
    TablePage& page = reinterpret_cast<TablePage*>(pages_->bytes().data())[place];
    const std::scoped_lock guard(mutexes_[place % mutexes_.size()]);
    if (page_in_[place] != index) {
      page_in_[place] = kNoPage;
      if (!table.read_page(index, page)) return false;
      page_in_[place] = index;
    }
    sum = page.sums[block++ % kSumsPerPage];
  }
  return true;
}

}  // namespace pmgpu::detail
