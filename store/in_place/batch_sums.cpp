// A block's new sum is always its stored one, changed by what the patches change. So damage that
// trust has kept from being noticed still fails the next verification. With parity
// there is no trust: a repair would bring such damage back, as bytes whose checksum holds.

#include "store/in_place/batch_sums.hpp"

#include <atomic>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/in_place/old_blocks.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {
namespace {

struct BlockChange {
  std::uint64_t block;
  std::uint32_t change;
};
using BlockChanges = std::vector<BlockChange>;

/// `old_at` gives the array's bytes from an offset to the end of its block.
BlockChanges from_old_values(std::uint64_t array_bytes, const auto& old_at, const Patches& patches,
                             Extent share, ParityLog* parity) {
  // Asking for all lines first lets their misses overlap.
  std::size_t count = 0;
  patches.for_each_in(share, [&](std::uint64_t offset, auto) {
    __builtin_prefetch(old_at(offset));
    ++count;
  });
  BlockChanges changes;
  changes.reserve(std::min(count, share.bytes / kBlockBytes));
  StripeParity* stripe = nullptr;
  patches.for_each_in(share, [&](std::uint64_t offset, std::span<const std::byte> values) {
    while (!values.empty()) {
      const std::uint64_t block = offset / kBlockBytes;
      const std::uint64_t rest = std::min((block + 1) * kBlockBytes, array_bytes) - offset;
      const auto fresh = values.first(std::min(rest, values.size()));
      const std::span<const std::byte> old(old_at(offset), fresh.size());
      if (changes.empty() || changes.back().block != block) changes.push_back({block, 0});
      changes.back().change ^= crc32c_change(old, fresh, rest - fresh.size());
      if (parity != nullptr) {
        const std::uint64_t number = parity->layout().stripe_at(offset);
        if (stripe == nullptr || stripe->stripe() != number) stripe = &parity->stripe(number);
        stripe->add_change(offset, old, fresh.data());
      }
      offset += fresh.size();
      values = values.subspan(fresh.size());
    }
  });
  return changes;
}

/// `memory` is the array's, or null for a disk.
BlockChanges from_verified_blocks(const StoredArray& array, const Mapping* memory,
                                  const Patches& patches, Extent share, ParityLog* parity) {
  const ArrayRecord& record = array.record();
  const std::vector<Extent> blocks = patches.blocks_in(share);
  const auto in_memory = [&](std::uint64_t offset) { return &memory->bytes()[offset]; };
  if (memory != nullptr && are_sound(array, blocks, in_memory))
    return from_old_values(record.bytes, in_memory, patches, share, parity);
  const BlockImage image(record, blocks);
  for (const std::uint64_t lost : read_old_blocks(array, blocks, image)) {
    require_sound_block(array, lost);
    array.require(ReadStatus::bad_block(lost));
  }
  const auto in_image = [&](std::uint64_t offset) { return image.at({offset, 1}).data(); };
  return from_old_values(record.bytes, in_image, patches, share, parity);
}

/// Verifying a quarter of the blocks one by one takes about as long as all in a row, which then
/// serves the batches that follow. A disk reads whole blocks in any case.
bool earn_trust(const StoredArray& array, const Patches& patches, std::span<const Extent> shares) {
  const ArrayRecord& record = array.record();
  // Old values that are damaged in one copy would spoil the sums of all.
  if (array.medium().is_on_disk() || array.is_redundant() || record.bytes < Trust::kLeastForBatches)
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

void change_sums(const BlockChanges& changes, TablePatches& table) {
  if (changes.empty()) return;
  auto index = std::ranges::lower_bound(table.indices, changes.front().block / kSumsPerPage);
  for (const auto [block, change] : changes) {
    if (*index != block / kSumsPerPage) ++index;
    table.pages[index - table.indices.begin()].sums[block % kSumsPerPage] ^= change;
  }
}

}  // namespace

TablePatches sum_batch(const StoredArray& array, const Patches& patches, ParityLog* parity) {
  const TraceRange trace("sum a batch");
  const ArrayRecord& record = array.record();
  std::vector<Extent> shares;
  for (const Extent sealed : record.all_blocks().without(record.in_place.unsealed)) {
    for (const Extent share : patches.shares_of(sealed)) shares.push_back(share);
  }
  if (shares.empty()) return {};

  const bool is_trusted = earn_trust(array, patches, shares);
  const std::shared_ptr<Mapping> memory =
      array.medium().is_on_disk() ? nullptr
                                  : array.medium().view(record.on_medium({0, record.bytes}));
  std::vector<BlockChanges> changes(shares.size());
  std::vector<std::vector<std::uint64_t>> firsts(shares.size());
  const auto sum_share = [&](std::uint64_t index) {
    const auto in_memory = [&](std::uint64_t offset) { return &memory->bytes()[offset]; };
    changes[index] = naming_place(array.name(), record, shares[index].offset, [&] {
      return is_trusted ? from_old_values(record.bytes, in_memory, patches, shares[index], nullptr)
                        : from_verified_blocks(array, memory.get(), patches, shares[index], parity);
    });
    firsts[index] = first_of_each_page(changes[index]);  // while they are in this core's cache
  };
  // A share may touch 4 MiB of parity.
  const std::uint64_t at_once =
      parity != nullptr ? 4 * std::uint64_t{thread_count()} : shares.size();
  for (std::uint64_t first = 0; first < shares.size(); first += at_once) {
    parallel_for(std::min(at_once, shares.size() - first), 1,
                 [&](std::uint64_t index, std::uint64_t) { sum_share(first + index); });
    if (parity != nullptr) parity->flush();
  }

  TablePatches table = read_pages(array, firsts);
  parallel_for(changes.size(), 1,
               [&](std::uint64_t index, std::uint64_t) { change_sums(changes[index], table); });
  parallel_for(table.pages.size(), 32, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i)
      table.pages[i].checksum = array.table().checksum_of(table.pages[i], table.indices[i]);
  });
  return table;
}

}  // namespace pmgpu::detail
