#pragma once

// A keyed store's index in GPU memory. Not part of the API.
//
// Each record has an entry, which is written before a slot names it. A slot is one word, and
// belongs to one key for good: an erasure is an entry with no record. So one compare-and-swap makes
// any change, and nobody waits. There are more slots than entries, so every search ends.

#include <cstdint>

#include <pmgpu/detail/siphash.hpp>

namespace pmgpu::detail::keyed {

inline constexpr std::uint64_t kLongestKey = 1024;

enum class Operation : std::uint32_t {  // NOLINT(performance-enum-size): as it is stored
  put,
  move,  ///< a put that is no use of the value
  erase  ///< its key is the hash of one
};

/// A record's first word.
struct Head {
  Operation operation{};
  std::uint32_t key_bytes = 0;

  PMGPU_HOST_DEVICE static Head of(std::uint64_t word) {
    return {static_cast<Operation>(word & 0xFFFFFFFFU), static_cast<std::uint32_t>(word >> 32U)};
  }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t word() const {
    return static_cast<std::uint64_t>(operation) | (std::uint64_t{key_bytes} << 32U);
  }
  /// With the key, and so up to the value.
  PMGPU_HOST_DEVICE static constexpr std::uint64_t bytes_for(std::uint64_t key_bytes) {
    return 8 + (8 * words_for(key_bytes));
  }
  [[nodiscard]] PMGPU_HOST_DEVICE bool fits(std::uint64_t record_bytes) const {
    return record_bytes >= bytes_for(key_bytes) && key_bytes <= kLongestKey &&
           (operation < Operation::erase ||
            (operation == Operation::erase && key_bytes == sizeof(Hash128)));
  }
};

struct alignas(32) Entry {
  static constexpr std::uint64_t kUsed = std::uint64_t{1} << 63U;      ///< a kernel has found it
  static constexpr std::uint64_t kInserted = std::uint64_t{1} << 62U;  ///< where there was none

  Hash128 hash;
  std::uint64_t record;  ///< its address; 0 for an erasure
  std::uint64_t bytes;   ///< of that, and the two flags
};

struct Table {
  std::uint64_t* slots = nullptr;
  std::uint64_t slot_count = 0;  ///< a power of two
  Entry* entries = nullptr;
  std::uint64_t seed = 0;
  /// So many first entries may be written by the threads that run now.
  std::uint64_t fresh_entries = 0;

  [[nodiscard]] PMGPU_HOST_DEVICE Hash128 hash(ByteView key) const {
    return siphash({seed, 0}, key);
  }
};

template <class Machine>
class Index {
 public:
  /// A key's slot, or the free one that would be it, and what that held.
  struct Probe {
    std::uint64_t* slot;
    std::uint64_t word;
  };

  PMGPU_HOST_DEVICE explicit Index(const Table& table) : table_(table) {}

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE Probe probe(Hash128 hash) const {
    for (std::uint64_t at = hash.low;; ++at) {
      std::uint64_t& slot = table_.slots[at & (table_.slot_count - 1)];
      std::uint64_t word = Machine::load(slot);
      if (word == 0) return {&slot, 0};
      if ((word ^ hash.high) >> kNumberBits != 0) continue;
      if (number_in(word) < table_.fresh_entries) word = Machine::load_ordered(slot);
      Hash128& other = table_.entries[number_in(word)].hash;
      if (Hash128{Machine::load(other.low), Machine::load(other.high)} == hash)
        return {&slot, word};
    }
  }

  /// Null unless the key has a value.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE Entry* value_at(Probe found) const {
    if (found.word == 0) return nullptr;
    Entry& entry = table_.entries[number_in(found.word)];
    return Machine::load(entry.record) != 0 ? &entry : nullptr;
  }

  /// A record that has moved is written again, while searches read its hash.
  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE void write(std::uint64_t number, const Entry& entry) const {
    Entry& target = table_.entries[number];
    Machine::store(target.hash.low, entry.hash.low);
    Machine::store(target.hash.high, entry.hash.high);
    Machine::store(target.record, entry.record);
    Machine::store(target.bytes, entry.bytes);
  }

  /// False if the slot has changed since.
  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE bool install(Probe found, Hash128 hash,
                                               std::uint64_t number) const {
    const std::uint64_t word = (hash.high >> kNumberBits << kNumberBits) | (number + 1);
    return Machine::replace_ordered(*found.slot, found.word, word) == found.word;
  }

  /// For stored records, which may come in any order: a key keeps its highest entry.
  PMGPU_HOST_DEVICE void add(std::uint64_t number, const Entry& entry) const {
    write(number, entry);
    for (;;) {
      const Probe found = probe(entry.hash);
      if (found.word != 0 && number_in(found.word) >= number) return;
      if (install(found, entry.hash, number)) return;
    }
  }

 private:
  /// A slot has its entry's number plus one, below some bits of the hash.
  static constexpr unsigned kNumberBits = 40;

  PMGPU_HOST_DEVICE static std::uint64_t number_in(std::uint64_t word) {
    return (word % (std::uint64_t{1} << kNumberBits)) - 1;
  }

  const Table& table_;
};

}  // namespace pmgpu::detail::keyed
