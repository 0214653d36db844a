#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "store/keyed/keyed_reader.hpp"

namespace pmgpu::detail {

/// Keeps a keyed store within its capacity, and its garbage and its unindexed records few. Each of
/// its steps is a commit that changes no value, but for those that a cache evicts. It borrows its
/// arguments.
class Cleaner {
 public:
  Cleaner(const Writer& writer, const std::string& name, KeyedReader& reader)
      : writer_(writer), name_(name), reader_(reader) {}

  /// As LogWriter::MakeRoom, for puts. Throws Errc::no_space.
  std::uint64_t make_room(std::span<const NewRecord> records);
  /// The same for erasures, which a full store takes too, though with no slab that puts could use.
  std::uint64_t make_room_to_erase();
  struct Grant {
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;  ///< that they may take of the capacity
    std::uint64_t longest_slab = 0;
  };
  /// Makes room for up to so many records of that length, or for fewer and longer ones.
  Grant grant(std::uint64_t records, std::uint64_t bytes_each);
  /// The segments with these damaged members, where their live records can be read. The store has
  /// no slab. Returns whether any has gone.
  bool drop(const std::set<std::string>& members);

 private:
  /// What is to come: these records, and so many more of one length.
  struct Demand {
    std::span<const NewRecord> records;
    std::uint64_t more = 0;
    std::uint64_t bytes_each = 0;
  };
  /// In bytes of the namespace.
  struct Usage {
    KeyedSettings settings;
    std::uint64_t longest_segment = 0;
    std::uint64_t longest_slab = 0;
    std::uint64_t stored = 0;
    /// With what is to come, and what its own steps need for a while.
    std::uint64_t needed = 0;
    std::uint64_t demanded = 0;
    std::uint64_t index = 0;
    std::uint64_t garbage = 0;
    bool is_wasteful = false;
    bool has_old_index = false;

    [[nodiscard]] std::uint64_t excess() const {
      return settings.capacity == 0 ? 0 : std::max(needed, settings.capacity) - settings.capacity;
    }
  };
  struct Victim {
    Segment segment;
    std::uint64_t stored = 0;
    std::uint64_t live = 0;
    std::uint64_t gain = 0;
    std::vector<std::uint64_t> numbers;  ///< of its live records
  };

  [[nodiscard]] Usage measure(const Demand& demand);
  /// About what segments with so many bytes take.
  [[nodiscard]] std::uint64_t footprint(std::uint64_t bytes, std::uint64_t longest_segment) const;
  /// Of a whole segment, for each of its bytes.
  [[nodiscard]] double overhead(const Usage& usage) const;
  /// Does what is due, short of evicting.
  Usage tidy(Usage usage, const Demand& demand);
  /// The same, and then a cache evicts. It may still have an excess.
  Usage free_up(Usage usage, const Demand& demand);
  void save_index();
  /// Copies the live records out of the segments that have fewest. False if that frees nothing.
  bool clean(const Usage& usage);
  [[nodiscard]] std::vector<Victim> choose_victims(const Usage& usage);
  void list_live_records(std::vector<Victim>& victims);
  void replace(std::span<const Victim> victims, std::uint64_t longest_segment);
  /// Frees about so many bytes of the namespace. False if it is empty.
  bool evict(std::uint64_t bytes, const Usage& usage);

  const Writer& writer_;
  const std::string& name_;
  KeyedReader& reader_;
  std::set<std::uint64_t> unreadable_;  // the first numbers of such victims
};

}  // namespace pmgpu::detail
