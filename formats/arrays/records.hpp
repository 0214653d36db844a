#pragma once

// Where the elements of an array file lie, whatever its format.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <pmgpu/array.hpp>

#include "formats/files/input_file.hpp"

namespace pmgpu::detail {

/// Attributes of an array that came from a file of several; docs/format.md has their values.
namespace part_attribute {
inline constexpr std::string_view kPartOf = "pmgpu.part_of";
inline constexpr std::string_view kNumber = "pmgpu.part";
inline constexpr std::string_view kRecordDimensions = "pmgpu.record_dimensions";
inline constexpr std::string_view kMetadata = "pmgpu.metadata";
}  // namespace part_attribute

/// The same bytes of every record, which make one array.
struct RecordField {
  std::string name;  ///< empty if the file is this array alone
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  Dtype dtype{};
  Shape shape;  ///< within a record
  bool is_big_endian = false;
  Attributes attributes;
};

struct Records {
  std::uint64_t offset = 0;  ///< in the file
  Shape shape;
  bool is_column_major = false;
  std::uint64_t record_bytes = 0;
  std::vector<RecordField> fields;
};

inline constexpr std::uint64_t kLargestRecord = 64_MiB;
inline constexpr std::uint64_t kRecordBufferBytes = 16_MiB;

/// Empty past kLargestSize.
std::optional<std::uint64_t> bytes_in(const Shape& shape, std::uint64_t each);

/// Fills one array for each field, and tells `done` the bytes that it has read since the last call.
void copy_records(const File& file, const Records& records, std::span<const NewArray> arrays,
                  const std::function<void(std::uint64_t)>& done,
                  std::uint64_t buffer_bytes = kRecordBufferBytes);

}  // namespace pmgpu::detail
