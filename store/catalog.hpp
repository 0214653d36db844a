#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/array.hpp>

#include "store/free_space.hpp"

namespace pmgpu::detail {

/// The kind of an object that is a single array. Its one member has the empty name.
inline constexpr std::string_view kArrayKind = "array";

struct ArrayRecord {
  /// Names this version of the array; no other committed one shares it.
  std::uint64_t id = 0;
  Dtype dtype{};
  Shape shape;
  Attributes attributes;
  std::uint64_t data_offset = 0;
  std::array<std::uint64_t, 2> table_offsets{};

  // Not stored.
  std::uint64_t bytes = 0;
  /// Whoever holds a copy of the record keeps the array's space from being reused.
  std::vector<Lease> leases;

  [[nodiscard]] std::uint64_t blocks() const { return ceil_div(bytes, kBlockBytes); }
  /// The data and both checksum tables, in whole blocks. None for an empty array.
  [[nodiscard]] std::vector<Extent> extents() const;
};

struct ObjectRecord {
  std::string kind;
  std::uint32_t layout_version = 0;
  Attributes attributes;
  std::map<std::string, ArrayRecord, std::less<>> arrays;
};

struct Catalog {
  std::uint64_t next_array_id = 1;
  std::map<std::string, std::shared_ptr<ObjectRecord>, std::less<>> objects;
};

/// Empty if the type is unknown or the size is past kLargestSize.
std::optional<std::uint64_t> array_bytes(Dtype dtype, const Shape& shape);

/// What messages call a member: "x" for a plain array, "graph/ids" in a group.
std::string member_label(std::string_view object, std::string_view member);

std::vector<std::byte> encode_catalog(const Catalog& catalog);
/// Throws Errc::damaged, naming `medium_name`, if the bytes are malformed.
Catalog decode_catalog(std::span<const std::byte> bytes, std::string_view medium_name);

}  // namespace pmgpu::detail
