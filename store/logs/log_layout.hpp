#pragma once

// A log as a group: segments of settled records, and perhaps a slab with the newest. A keyed store
// is a log too, of another kind.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "store/format/catalog.hpp"
#include "store/logs/record_buffer.hpp"

namespace pmgpu::detail {

inline constexpr const char* kCapacity = "pmgpu.capacity";

struct Segment {
  std::uint64_t first = 0;  ///< the number of its first record
  std::uint64_t count = 0;
  std::uint64_t data_bytes = 0;
  /// None of its records is lost from this number on; 0 if none is at all.
  std::uint64_t sound_from = 0;

  [[nodiscard]] std::uint64_t end() const { return first + count; }
  [[nodiscard]] std::uint64_t bytes() const { return data_bytes + (count * sizeof(RecordPlace)); }
  [[nodiscard]] std::string data_member() const { return std::to_string(first) + ".data"; }
  [[nodiscard]] std::string index_member() const { return std::to_string(first) + ".index"; }
};

struct LogLayout {
  /// Throws unless it is a log of a version that is known, and well formed.
  LogLayout(const std::string& name, const ObjectRecord& log);

  /// Throws Errc::damaged if none has that record.
  [[nodiscard]] const Segment& segment_of(const std::string& name, std::uint64_t number) const;
  /// Whether it still has all records from `number` on.
  [[nodiscard]] bool has_all_from(std::uint64_t number) const;
  /// The number of the next record, if the slab has so many.
  [[nodiscard]] std::uint64_t end_with(std::uint64_t in_slab) const {
    return std::max(first, settled_end + in_slab);
  }

  /// It has every record from this one on, and may have some before.
  std::uint64_t first = 0;
  std::vector<Segment> segments;
  /// The number of the slab's first record.
  std::uint64_t settled_end = 0;
  /// It rises when records that a reader may have seen are taken back.
  std::uint64_t rewinds = 0;
  /// For new ones of several records.
  std::uint64_t longest_segment = 0;
};

/// One log, which no later one of that name passes for.
struct LogKey {
  /// Throws if the catalog has none of that kind.
  static LogKey look_up(std::string_view store_name, const Catalog& catalog, std::string_view name,
                        std::string_view kind);
  /// Throws Errc::changed if it is gone.
  [[nodiscard]] std::shared_ptr<const ObjectRecord> find_in(const Catalog& catalog) const;

  std::string name;
  std::string id;
};

/// Of either kind. A program may have given a group of its own such a kind.
bool is_log(const ObjectRecord& object);
ObjectRecord empty_log(std::string_view kind);
// These leave other kinds of object as they are.
/// For one whose history is replaced. Its handles then stop.
void disown_handles(ObjectRecord& object);
/// `copy` has the attributes of its original, and gets an id of its own: that of `earlier`, if that
/// is a copy of an earlier state of the same log. `earlier` may be null.
void identify_copy(ObjectRecord& copy, const ObjectRecord* earlier);
/// Without those in which a copy differs.
Attributes attributes_to_compare(const ObjectRecord& object);

void count_rewind(const std::string& name, ObjectRecord& log);
void set_first_record(ObjectRecord& log, std::uint64_t first);
void set_settled_end(ObjectRecord& log, std::uint64_t end);
/// For its index.
Attributes attributes_of(const Segment& segment);
/// Of the log `name`; 0 if it is absent.
std::uint64_t number_in(const Attributes& attributes, const char* key, const std::string& name);

[[noreturn]] void fail_lost_record(const std::string& name, std::uint64_t number);

}  // namespace pmgpu::detail
