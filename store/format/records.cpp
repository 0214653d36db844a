#include "store/format/records.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/format/checksum_table.hpp"

namespace pmgpu::detail {

std::vector<Extent> ArrayRecord::extents() const {
  if (bytes == 0) return {};
  const std::uint64_t table_bytes = checksum_table_bytes(blocks());
  std::vector<Extent> all{{table_offsets[0], table_bytes},
                          {data_offset, blocks() * kBlockBytes},
                          {table_offsets[1], table_bytes}};
  if (slide) all.push_back({table_offsets[0] - slide.distance, slide.distance});
  return all;
}

std::vector<Extent> ArrayRecord::runs() const {
  if (bytes == 0 || !lies_end_to_end()) return extents();
  std::vector<Extent> all{{table_offsets[0], stored_bytes()}};
  if (slide) all.push_back(extents().back());
  return all;
}

std::uint64_t ArrayRecord::stored_bytes() const {
  return all_blocks().bytes + (2 * checksum_table_bytes(blocks()));
}

// The data lies between the two tables, which keeps local damage from reaching both.
void ArrayRecord::lay_out_at(std::uint64_t offset) {
  data_offset = offset + checksum_table_bytes(blocks());
  table_offsets = {offset, data_offset + all_blocks().bytes};
}

void ArrayRecord::move_to(Reservation space) {
  lay_out_at(space->offset);
  reservations = {std::move(space)};
}

bool ArrayRecord::lies_end_to_end() const {
  return table_offsets[0] + checksum_table_bytes(blocks()) == data_offset &&
         data_offset + all_blocks().bytes == table_offsets[1];
}

std::optional<std::uint64_t> array_bytes(Dtype dtype, const Shape& shape) {
  std::uint64_t bytes = size_of(dtype);
  if (bytes == 0) return std::nullopt;
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  for (const std::uint64_t extent : shape) {
    if (extent > kLargestSize / bytes) return std::nullopt;
    bytes *= extent;
  }
  return bytes;
}

std::string member_label(std::string_view object, std::string_view member) {
  return member.empty() ? std::string(object) : fmt::format("{}/{}", object, member);
}

}  // namespace pmgpu::detail
