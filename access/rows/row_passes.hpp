#pragma once

// The passes of a gather and of a scatter, for either processor. The items of a pass run in any
// order and at once. An entry is one index of the call; entries are sorted by row, with equal rows
// in the caller's order.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <pmgpu/detail/index_list.hpp>

#include "access/rows/hot_rows.hpp"
#include "base/sizes.hpp"
#include "base/threads/atomics.hpp"

namespace pmgpu::detail {

enum class RowPass : std::uint8_t {
  // An item is an entry.
  load_indices,
  find_origins,
  admit_repeated,
  admit_others,
  find_cached,  ///< for a scatter
  // An item is a word of an entry's row.
  copy_firsts,
  copy_verified,  ///< all of a gather, unless it sets RowWork::unfinished
  copy_repeats_and_fill_cache,
  pack_values,
  refresh_cache,
};

/// Where an entry's row comes from, or also goes.
struct Origin {
  enum Kind : std::uint8_t {
    medium,    ///< with the number of entries for the row
    cache,     ///< with the slot
    repeat,    ///< with the place of the row's first entry
    admitted,  ///< the medium; with the slot that it also goes to
  };
  static constexpr std::uint32_t kLargestValue = (1U << 30U) - 1;

  std::uint32_t word;

  PMGPU_HOST_DEVICE static Origin of(Kind kind, std::uint32_t value) {
    return {(value << 2U) | kind};
  }
  [[nodiscard]] PMGPU_HOST_DEVICE Kind kind() const { return static_cast<Kind>(word % 4); }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t value() const { return word / 4; }
};

struct RowTally {
  std::uint64_t first_wrong_place = UINT64_MAX;
  std::uint64_t wrong_indices = 0;
  std::uint32_t from_cache = 0;
  std::uint32_t repeated = 0;
  std::uint64_t listed_blocks = 0;
};

/// All addresses are the processor's.
struct RowWork {
  std::uint64_t array_rows = 0;
  std::uint64_t row_bytes = 0;
  IndexList indices;
  /// The caller's rows, by place among the indices. A scatter only reads them.
  std::byte* buffer = nullptr;
  /// 16, 4 or 1: it divides the row and the buffer's address.
  std::uint32_t word_bytes = 1;

  RowTally* tally = nullptr;
  std::uint64_t* rows = nullptr;
  std::uint32_t* places = nullptr;
  Origin* origins = nullptr;
  /// If not, equal rows are taken for different ones, and there is no cache.
  bool sorted = true;

  HotRows cache;
  std::uint64_t round = 0;

  /// Null where the host delivers the medium's rows.
  const std::byte* mapped = nullptr;
  /// A bit for each block that is verified or in the list; null if none need be.
  std::uint32_t* seen_blocks = nullptr;
  std::uint64_t* listed_blocks = nullptr;
  /// So many at the start are verified, whatever their bits.
  std::uint64_t good_blocks = 0;
  /// In host memory, which spares a copy.
  std::uint32_t* unfinished = nullptr;

  /// A scatter's rows, by entry.
  std::byte* packed = nullptr;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t items(RowPass pass) const {
    return indices.count * (pass < RowPass::copy_firsts ? 1 : row_bytes / word_bytes);
  }

  PMGPU_HOST_DEVICE void run(RowPass pass, std::uint64_t item) const {
    switch (pass) {
      case RowPass::load_indices:
        return load_index(item);
      case RowPass::find_origins:
        return find_origin(item);
      case RowPass::admit_repeated:
      case RowPass::admit_others:
        return admit(item, pass == RowPass::admit_repeated);
      case RowPass::find_cached:
        return find_cached(item);
      default:
        return move(pass, item / (row_bytes / word_bytes),
                    item % (row_bytes / word_bytes) * word_bytes);
    }
  }

 private:
  PMGPU_HOST_DEVICE void load_index(std::uint64_t place) const {
    rows[place] = indices.at(place);
    places[place] = static_cast<std::uint32_t>(place);
    if (rows[place] < array_rows) return;
    relaxed::add(tally->wrong_indices, 1);
    relaxed::lower(tally->first_wrong_place, place);
  }

  /// The first entry between the two whose row is not below `row`.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t search(std::uint64_t row, std::uint64_t low,
                                                       std::uint64_t high) const {
    while (low < high) {
      const std::uint64_t middle = low + ((high - low) / 2);
      if (rows[middle] < row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  [[nodiscard]] PMGPU_HOST_DEVICE bool is_last_for_its_row(std::uint64_t entry) const {
    return !sorted || entry + 1 == indices.count || rows[entry + 1] != rows[entry];
  }

  PMGPU_HOST_DEVICE void find_origin(std::uint64_t entry) const {
    const std::uint64_t row = rows[entry];
    if (sorted && entry > 0 && rows[entry - 1] == row) {
      origins[entry] = Origin::of(Origin::repeat, places[search(row, 0, entry)]);
      relaxed::add(tally->repeated, 1);
      return;
    }
    const auto uses = static_cast<std::uint32_t>(
        is_last_for_its_row(entry) ? 1 : search(row + 1, entry, indices.count) - entry);
    if (const std::uint32_t slot = cache.find(row); slot != HotRows::kNone) {
      origins[entry] = Origin::of(Origin::cache, slot);
      cache.warm(slot, uses);
      relaxed::add(tally->from_cache, 1);
      return;
    }
    origins[entry] = Origin::of(Origin::medium, uses);
    if (seen_blocks != nullptr) list_unseen_blocks(row);
  }

  PMGPU_HOST_DEVICE void list_unseen_blocks(std::uint64_t row) const {
    const std::uint64_t first = row * row_bytes / kBlockBytes;
    const std::uint64_t end = ceil_div((row + 1) * row_bytes, kBlockBytes);
    for (std::uint64_t block = first < good_blocks ? good_blocks : first; block < end; ++block) {
      std::uint32_t& word = seen_blocks[block / 32];
      const std::uint32_t bit = 1U << (block % 32);
      if ((relaxed::peek(word) & bit) == 0 && (relaxed::merge(word, bit) & bit) == 0) {
        listed_blocks[relaxed::add(tally->listed_blocks, 1)] = block;
      }
    }
  }

  [[nodiscard]] PMGPU_HOST_DEVICE bool is_verified(std::uint64_t block) const {
    return seen_blocks == nullptr || block < good_blocks ||
           ((seen_blocks[block / 32] >> (block % 32)) & 1U) != 0;
  }

  /// A word lies in one block.
  PMGPU_HOST_DEVICE void copy_verified(std::uint64_t place, std::uint64_t offset) const {
    const std::uint64_t row = indices.at(place);
    const std::uint64_t source = (row * row_bytes) + offset;
    if (row < array_rows && is_verified(source / kBlockBytes)) {
      copy_word(mapped + source, buffer + (place * row_bytes) + offset);
    } else {
      relaxed::store(*unfinished, 1);
    }
  }

  PMGPU_HOST_DEVICE void admit(std::uint64_t entry, bool repeated) const {
    const Origin origin = origins[entry];
    if (origin.kind() != Origin::medium || (origin.value() > 1) != repeated) return;
    const std::uint32_t slot = cache.admit(rows[entry], origin.value(), round);
    if (slot != HotRows::kNone) origins[entry] = Origin::of(Origin::admitted, slot);
  }

  PMGPU_HOST_DEVICE void find_cached(std::uint64_t entry) const {
    const std::uint32_t slot =
        is_last_for_its_row(entry) ? cache.find(rows[entry]) : HotRows::kNone;
    origins[entry] =
        slot == HotRows::kNone ? Origin::of(Origin::medium, 0) : Origin::of(Origin::cache, slot);
  }

  /// Neighbouring threads move neighbouring words, in address order, since these cross the link.
  PMGPU_HOST_DEVICE void move(RowPass pass, std::uint64_t entry, std::uint64_t offset) const {
    if (pass == RowPass::copy_verified) return copy_verified(entry, offset);
    const auto word_of = [&](auto* memory, std::uint64_t row) {
      return memory + (row * row_bytes) + offset;
    };
    std::byte* const own = word_of(buffer, places[entry]);
    if (pass == RowPass::pack_values) return copy_word(own, word_of(packed, entry));
    const Origin origin = origins[entry];
    if (pass == RowPass::refresh_cache) {
      if (origin.kind() == Origin::cache) {
        copy_word(word_of(packed, entry), word_of(cache.values, origin.value()));
      }
    } else if (pass == RowPass::copy_firsts) {
      if (origin.kind() == Origin::cache) copy_word(word_of(cache.values, origin.value()), own);
      if (origin.kind() == Origin::medium && mapped != nullptr) {
        copy_word(word_of(mapped, rows[entry]), own);
      }
    } else if (origin.kind() == Origin::repeat) {
      copy_word(word_of(buffer, origin.value()), own);
    } else if (origin.kind() == Origin::admitted) {
      copy_word(own, word_of(cache.values, origin.value()));
      if (offset == 0) cache.settle(origin.value());
    }
  }

  template <std::size_t kBytes>
  PMGPU_HOST_DEVICE static void copy_as(const std::byte* source, std::byte* target) {
    struct alignas(kBytes) Word {
      std::array<std::byte, kBytes> bytes;
    };
    *reinterpret_cast<Word*>(target) = *reinterpret_cast<const Word*>(source);
  }

  PMGPU_HOST_DEVICE void copy_word(const std::byte* source, std::byte* target) const {
    if (word_bytes == 16) return copy_as<16>(source, target);
    if (word_bytes == 4) return copy_as<4>(source, target);
    *target = *source;
  }
};

}  // namespace pmgpu::detail
