#pragma once

// A log as a group: segments of settled records, and perhaps a slab with the newest.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/format/catalog.hpp"

namespace pmgpu::detail {

struct Segment {
  std::uint64_t first = 0;  ///< the number of its first record
  std::uint64_t count = 0;
  std::uint64_t data_bytes = 0;
  /// None of its records is lost from this number on; 0 if none is at all.
  std::uint64_t sound_from = 0;

  [[nodiscard]] std::uint64_t end() const { return first + count; }
  [[nodiscard]] std::string data_member() const { return std::to_string(first) + ".data"; }
  [[nodiscard]] std::string index_member() const { return std::to_string(first) + ".index"; }
};

struct LogLayout {
  /// Throws unless it is a log of a version that is known, and well formed.
  LogLayout(const std::string& name, const ObjectRecord& log);

  /// Of the records before it, some may still be stored.
  std::uint64_t first = 0;
  std::vector<Segment> segments;
  /// The number that follows the segments, which is that of the slab's first record.
  std::uint64_t settled_end = 0;
};

/// One log, which no later one of that name passes for.
struct LogKey {
  /// Throws if the catalog has no such log.
  static LogKey look_up(std::string_view store_name, const Catalog& catalog, std::string_view name);
  /// Throws Errc::changed if it is gone.
  [[nodiscard]] std::shared_ptr<const ObjectRecord> find_in(const Catalog& catalog) const;

  std::string name;
  std::string id;
};

/// A program may have given a group of its own that kind.
bool is_log(const ObjectRecord& object);
ObjectRecord empty_log();
void set_first_record(ObjectRecord& log, std::uint64_t first);
void set_settled_end(ObjectRecord& log, std::uint64_t end);
/// For its index.
Attributes attributes_of(const Segment& segment);

[[noreturn]] void fail_lost_record(const std::string& name, std::uint64_t number);

}  // namespace pmgpu::detail
