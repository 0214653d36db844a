#pragma once

// A hash table of 64-bit keys and values whose inserts survive a crash whole or not at all.
//
// The slots lie in an edited array. Each carries a check word, so one persist is enough: a slot
// that a crash has torn fails its check. Threads race for slots in `claims`, a copy of the keys in
// GPU memory that recovery rebuilds, so probing never crosses the link.

#include <atomic>
#include <cstdint>

#ifdef __CUDACC__
#define HASH_TABLE_FUNCTION __device__
#else
#define HASH_TABLE_FUNCTION
#endif

namespace hash_table {

using Word = unsigned long long;

/// These two are no keys. A gap is a free slot that lies on the way to a key, as a crash can leave.
inline constexpr Word kFree = 0;
inline constexpr Word kGap = ~Word{0};

HASH_TABLE_FUNCTION inline Word scramble(Word bits) {
  bits = (bits ^ (bits >> 32U)) * 0xD6E8FEB86659FD93ULL;
  bits = (bits ^ (bits >> 32U)) * 0xD6E8FEB86659FD93ULL;
  return bits ^ (bits >> 32U);
}

struct alignas(32) Slot {
  Word key;
  Word value;
  Word check;
  Word unused;

  HASH_TABLE_FUNCTION static Slot of(Word key, Word value) {
    return {key, value, scramble(scramble(key) + value) | 1U, 0};
  }
  [[nodiscard]] HASH_TABLE_FUNCTION bool is_whole() const { return check == of(key, value).check; }
};

/// Returns what the word held.
HASH_TABLE_FUNCTION inline Word replace_if(Word& word, Word expected, Word desired) {
#ifdef __CUDACC__
  return atomicCAS(&word, expected, desired);
#else
  std::atomic_ref(word).compare_exchange_strong(expected, desired);
  return expected;
#endif
}

enum class Insert { durable, key_is_taken, table_is_full, failed };

/// `Slots` is a pmgpu::EditRef<Slot>. `claims` has a word for each slot.
template <class Slots>
struct Table {
  Slots slots;
  Word* claims;

  [[nodiscard]] HASH_TABLE_FUNCTION Insert insert(Word key, Word value) const {
    if (key == kFree || key == kGap) return Insert::key_is_taken;
    for (std::uint64_t tries = 0, at = home(key); tries < slots.size(); ++tries, at = after(at)) {
      const Word owner = replace_if(claims[at], kFree, key);
      if (owner == key) return Insert::key_is_taken;
      if (owner != kFree) continue;
      slots[at] = Slot::of(key, value);
      return slots.persist(at) ? Insert::durable : Insert::failed;
    }
    return Insert::table_is_full;
  }

  /// Not in the same kernel as inserts.
  HASH_TABLE_FUNCTION bool find(Word key, Word& value) const {
    for (std::uint64_t tries = 0, at = home(key); tries < slots.size(); ++tries, at = after(at)) {
      if (claims[at] == kFree || key == kGap) break;
      if (claims[at] != key) continue;
      value = slots[at].value;
      return true;
    }
    return false;
  }

  /// To open the table, zero the claims and run this for every slot. Returns whether it has a key.
  [[nodiscard]] HASH_TABLE_FUNCTION bool recover(std::uint64_t at) const {
    const Slot slot = slots[at];
    if (slot.is_whole()) {
      if (replace_if(claims[at], kFree, slot.key) == kGap) replace_if(claims[at], kGap, slot.key);
      for (auto on_the_way = home(slot.key); on_the_way != at; on_the_way = after(on_the_way)) {
        replace_if(claims[on_the_way], kFree, kGap);
      }
      return true;
    }
    // The remains of a torn slot could become whole with part of a later insert.
    if ((slot.key | slot.value | slot.check) != 0) {
      slots[at] = Slot{};
      slots.persist(at);
    }
    return false;
  }

 private:
  [[nodiscard]] HASH_TABLE_FUNCTION std::uint64_t home(Word key) const {
    return scramble(key) % slots.size();
  }
  [[nodiscard]] HASH_TABLE_FUNCTION std::uint64_t after(std::uint64_t at) const {
    return at + 1 == slots.size() ? 0 : at + 1;
  }
};

}  // namespace hash_table
