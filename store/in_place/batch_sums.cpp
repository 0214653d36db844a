// A block's new sum is always its stored one, changed by what the patches change. So damage that
// trust has kept from being noticed still fails the next verification.

#include "store/in_place/batch_sums.hpp"

#include <atomic>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/in_place/block_image.hpp"

namespace pmgpu::detail {
namespace {

struct BlockChange {
  std::uint64_t block;
  std::uint32_t found;  ///< the sum before, if the block was read
  std::uint32_t change;
};
using BlockChanges = std::vector<BlockChange>;

BlockChanges from_whole_blocks(const StoredArray& array, const Patches& patches, Extent share) {
  const std::vector<Extent> blocks = patches.blocks_in(share);
  const BlockImage image(array.record(), blocks);
  array.medium().read_bulk(image.pieces(blocks));
  BlockChanges changes;
  image.sum_sealed(blocks, [&](std::uint64_t offset, std::uint32_t sum) {
    changes.push_back({offset / kBlockBytes, sum, sum});
  });
  for (const Extent run : blocks) patches.patch(run.offset, image.at(run));
  auto next = changes.begin();
  image.sum_sealed(blocks, [&](std::uint64_t, std::uint32_t sum) { (next++)->change ^= sum; });
  return changes;
}

/// `memory` is the array's.
BlockChanges from_old_values(std::span<const std::byte> memory, const Patches& patches,
                             Extent share) {
  // Asking for all lines first lets their misses overlap.
  std::size_t count = 0;
  patches.for_each_in(share, [&](std::uint64_t offset, auto) {
    __builtin_prefetch(&memory[offset]);
    ++count;
  });
  BlockChanges changes;
  changes.reserve(std::min(count, share.bytes / kBlockBytes));
  patches.for_each_in(share, [&](std::uint64_t offset, std::span<const std::byte> values) {
    while (!values.empty()) {
      const std::uint64_t block = offset / kBlockBytes;
      const std::uint64_t rest = std::min((block + 1) * kBlockBytes, memory.size()) - offset;
      const std::uint64_t bytes = std::min(rest, values.size());
      if (changes.empty() || changes.back().block != block) changes.push_back({block, 0, 0});
      changes.back().change ^=
          crc32c_change(memory.subspan(offset, bytes), values.first(bytes), rest - bytes);
      offset += bytes;
      values = values.subspan(bytes);
    }
  });
  return changes;
}

/// Verifying a quarter of the blocks one by one takes about as long as all in a row, which then
/// serves the batches that follow. A disk reads whole blocks in any case.
bool earn_trust(const StoredArray& array, const Patches& patches, std::span<const Extent> shares) {
  const ArrayRecord& record = array.record();
  // Old values that are damaged in one copy would spoil the sums of all.
  if (array.medium().is_on_disk() || !record.replicas.empty() ||
      record.bytes < Trust::kLeastForBatches)
    return false;
  Trust& trust = array.store()->trust();
  if (trust.since(record.id)) return true;

  std::atomic<std::uint64_t> touched = 0;
  parallel_for(shares.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    touched += total_bytes(patches.blocks_in(shares[index]));
  });
  if (touched < record.bytes / 4) return false;
  const Trust::Time start = trust.now();
  try {
    array.scan(record.all_blocks(), Verify::yes);
  } catch (const ArrayError&) {
    return false;  // the batch may well miss the damage
  }
  trust.grant(record.id, start);
  return true;
}

/// The first changed block of each table page.
std::vector<std::uint64_t> first_of_each_page(const BlockChanges& changes) {
  std::vector<std::uint64_t> firsts;
  for (const BlockChange& change : changes) {
    if (firsts.empty() || firsts.back() / kSumsPerPage != change.block / kSumsPerPage)
      firsts.push_back(change.block);
  }
  return firsts;
}

TablePatches read_pages(const StoredArray& array,
                        std::span<const std::vector<std::uint64_t>> firsts_of_shares) {
  const TraceRange trace("read checksum pages");
  TablePatches table;
  std::vector<std::uint64_t> first_blocks;
  for (const std::vector<std::uint64_t>& firsts : firsts_of_shares) {
    for (const std::uint64_t block : firsts) {
      if (!table.indices.empty() && table.indices.back() == block / kSumsPerPage) continue;
      table.indices.push_back(block / kSumsPerPage);
      first_blocks.push_back(block);
    }
  }
  table.pages.resize(table.indices.size());
  parallel_for(table.pages.size(), 32, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) {
      if (!array.table().read_page(table.indices[i], table.pages[i]))
        array.require(ReadStatus::bad_table(first_blocks[i] * kBlockBytes));
    }
  });
  return table;
}

void change_sums(const StoredArray& array, const BlockChanges& changes, Verify verify,
                 TablePatches& table) {
  if (changes.empty()) return;
  auto index = std::ranges::lower_bound(table.indices, changes.front().block / kSumsPerPage);
  for (const auto [block, found, change] : changes) {
    if (*index != block / kSumsPerPage) ++index;
    std::uint32_t& sum = table.pages[index - table.indices.begin()].sums[block % kSumsPerPage];
    if (verify == Verify::yes && sum != found)
      array.require(ReadStatus::bad_block(block * kBlockBytes));
    sum ^= change;
  }
}

}  // namespace

TablePatches sum_batch(const StoredArray& array, const Patches& patches) {
  const TraceRange trace("sum a batch");
  const ArrayRecord& record = array.record();
  std::vector<Extent> shares;
  for (const Extent sealed : record.all_blocks().without(record.in_place.unsealed)) {
    for (const Extent share : patches.shares_of(sealed)) shares.push_back(share);
  }
  if (shares.empty()) return {};

  const std::shared_ptr<Mapping> trusted =
      earn_trust(array, patches, shares) ? array.medium().view(record.on_medium({0, record.bytes}))
                                         : nullptr;
  std::vector<BlockChanges> changes(shares.size());
  std::vector<std::vector<std::uint64_t>> firsts(shares.size());
  parallel_for(shares.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    changes[index] = naming_place(array.name(), record, shares[index].offset, [&] {
      return trusted ? from_old_values(trusted->bytes(), patches, shares[index])
                     : from_whole_blocks(array, patches, shares[index]);
    });
    firsts[index] = first_of_each_page(changes[index]);  // while they are in this core's cache
  });

  TablePatches table = read_pages(array, firsts);
  parallel_for(changes.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    change_sums(array, changes[index], trusted ? Verify::no : Verify::yes, table);
  });
  parallel_for(table.pages.size(), 32, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i)
      table.pages[i].checksum = array.table().checksum_of(table.pages[i], table.indices[i]);
  });
  return table;
}

}  // namespace pmgpu::detail
