#pragma once

// The numbers, texts and records of a catalog, as docs/format.md spells them.

#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "store/format/records.hpp"

namespace pmgpu::detail {

/// It writes the current format.
class Encoder {
 public:
  void number(std::uint64_t value) { insert_number(bytes_.size(), value); }
  void text(std::string_view value);
  /// Of what `fields()` writes.
  void record(const auto& fields) {
    const std::size_t start = bytes_.size();
    fields();
    insert_number(start, bytes_.size() - start);
  }

  /// As its first block and its count of blocks.
  void blocks(Extent extent);
  void array(const ArrayRecord& array);
  void object(const ObjectRecord& object);
  void devices(const DeviceTable& table);

  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  void insert_number(std::size_t at, std::uint64_t value);
  void attributes(const Attributes& all);
  void extensions(const ArrayRecord& array);
  void members(const ArrayRecords& arrays);

  std::vector<std::byte> bytes_;
};

/// What a catalog is read from.
struct CatalogSource {
  std::string_view medium_name;
  std::uint32_t format_version = 0;
  /// Of each device, at most.
  std::uint64_t namespace_bytes = 0;
  unsigned most_devices = 1;
};

/// It throws Errc::damaged for malformed bytes, and borrows its arguments.
class Decoder {
 public:
  Decoder(std::span<const std::byte> bytes, const CatalogSource& source)
      : rest_(bytes), source_(&source) {}

  void require(bool condition, std::string_view otherwise) const {
    if (!condition) refuse(otherwise);
  }
  [[nodiscard]] bool has_more() const { return !rest_.empty(); }

  /// In format 1 the type gives its width.
  template <class T = std::uint64_t>
  T number() {
    std::uint64_t value = 0;
    if (source_->format_version == 1) {
      std::memcpy(&value, raw(sizeof(T)).data(), sizeof(T));
    } else {
      value = varint();
      require(value == static_cast<std::uint64_t>(static_cast<T>(value)), "a number is too large");
    }
    return static_cast<T>(value);
  }
  std::uint32_t count() { return number<std::uint32_t>(); }
  std::string_view text();
  /// Fields that a later version appends to a record are skipped with it.
  Decoder record() { return {raw(count()), *source_}; }

  /// Of at least one.
  Extent blocks();
  /// Throws unless it lies within the namespace, on a block.
  void require_inside(Extent extent, std::string_view owner) const;
  /// The rest, for records of what may lie past the namespace's end by now.
  [[nodiscard]] Decoder within(const CatalogSource& source) const { return {rest_, source}; }

  /// `owner` is for messages.
  ArrayRecord array(std::string_view owner);
  std::shared_ptr<ObjectRecord> object(std::string_view name);
  DeviceTable devices();

 private:
  [[noreturn]] void refuse(std::string_view fault) const;
  std::span<const std::byte> raw(std::size_t bytes);
  std::uint64_t varint();
  Attributes attributes();
  InPlace in_place();
  DeviceMask device_mask();
  void extension(ArrayRecord& array);
  ArrayRecords members(std::string_view owner);
  void require_possible(const ArrayRecord& array, std::string_view owner) const;

  std::span<const std::byte> rest_;
  const CatalogSource* source_;
};

}  // namespace pmgpu::detail
