#include "store/format/records.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/format/checksum_table.hpp"
#include "store/format/parity_layout.hpp"

namespace pmgpu::detail {

Extent ArrayRecord::parity() const {
  if (!has_parity || blocks_laid_out() == 0) return {};
  if (is_small()) return {data_offset + kBlockBytes, slot_bytes()};
  return {table_offsets[1] + checksum_table_bytes(blocks_laid_out()), ParityLayout(*this).bytes()};
}

std::vector<Extent> ArrayRecord::extents() const {
  if (blocks_laid_out() == 0) return {};
  if (is_small()) return {place()};
  const std::uint64_t table_bytes = checksum_table_bytes(blocks_laid_out());
  std::vector<Extent> all{{table_offsets[0], table_bytes},
                          {data_offset, blocks_laid_out() * kBlockBytes},
                          {table_offsets[1], table_bytes}};
  if (has_parity) all.push_back(parity());
  if (slide) all.push_back({table_offsets[0] - slide.distance, slide.distance});
  return all;
}

std::vector<Extent> ArrayRecord::runs() const {
  if (blocks_laid_out() == 0 || !lies_end_to_end()) return extents();
  std::vector<Extent> all{place()};
  if (slide) all.push_back(extents().back());
  return all;
}

std::uint64_t ArrayRecord::stored_bytes() const {
  if (is_small()) return slot_bytes() + parity().bytes;
  return (blocks_laid_out() * kBlockBytes) + (2 * checksum_table_bytes(blocks_laid_out())) +
         parity().bytes;
}

ArrayRecord ArrayRecord::without_slack() const {
  ArrayRecord tight = only_on({});
  if (capacity > 0) tight.capacity = std::max<std::uint64_t>(blocks(), 1);
  return tight;
}

Extent ArrayRecord::place() const {
  if (is_small()) return {round_down(data_offset, kBlockBytes), (has_parity ? 2 : 1) * kBlockBytes};
  return {table_offsets[0], stored_bytes()};
}

// The data lies between the two tables, which keeps local damage from reaching both.
void ArrayRecord::lay_out_at(std::uint64_t offset) {
  data_offset = offset + checksum_table_bytes(blocks_laid_out());
  table_offsets = {offset, data_offset + (blocks_laid_out() * kBlockBytes)};
}

void ArrayRecord::move_to(Reservation space) {
  std::erase_if(reservations,
                [&](const Reservation& held) { return device_of(held->offset) == device(); });
  lay_out_at(space->offset);
  reservations.insert(reservations.begin(), std::move(space));
}

bool ArrayRecord::lies_end_to_end() const {
  return table_offsets[0] + checksum_table_bytes(blocks_laid_out()) == data_offset &&
         data_offset + (blocks_laid_out() * kBlockBytes) == table_offsets[1];
}

DeviceMask ArrayRecord::devices() const {
  DeviceMask all = data_offset != 0 ? DeviceMask::of(device()) : DeviceMask();
  for (const Replica& replica : replicas) all |= DeviceMask::of(device_of(replica.data_offset));
  return all;
}

std::uint64_t* ArrayRecord::placed_at(std::uint64_t offset) {
  if (offset == data_offset) return &placed;
  const auto replica = std::ranges::find(replicas, offset, &Replica::data_offset);
  return replica != replicas.end() ? &replica->placed : nullptr;
}

std::uint64_t ArrayRecord::data_offset_on(unsigned device) const {
  for (const Replica& replica : replicas) {
    if (device_of(replica.data_offset) == device) return replica.data_offset;
  }
  return device == this->device() ? data_offset : 0;
}

void ArrayRecord::lead_with(unsigned device) {
  for (Replica& replica : replicas) {
    if (device_of(replica.data_offset) != device) continue;
    std::swap(replica.data_offset, data_offset);
    std::swap(replica.table_offsets, table_offsets);
    std::swap(replica.placed, placed);
  }
  std::ranges::partition(
      reservations, [&](const Reservation& held) { return device_of(held->offset) == device; });
}

void ArrayRecord::keep_only(DeviceMask kept) {
  kept = kept & devices();
  if (kept && !kept.has(device())) lead_with(kept.first());
  if (!kept) data_offset = 0;
  std::erase_if(replicas,
                [&](const Replica& each) { return !kept.has(device_of(each.data_offset)); });
  std::erase_if(reservations,
                [&](const Reservation& held) { return !kept.has(device_of(held->offset)); });
}

ArrayRecord ArrayRecord::only_on(DeviceMask kept) const {
  ArrayRecord some = *this;
  some.keep_only(kept);
  return some;
}

void ArrayRecord::add_copy(Reservation space, std::uint64_t generation) {
  if (data_offset != 0) replicas.push_back({data_offset, table_offsets, placed});
  lay_out_at(space->offset);
  placed = generation;
  reservations.insert(reservations.begin(), std::move(space));
}

void ArrayRecord::add_copy_of(const ArrayRecord& other) {
  if (data_offset != 0) replicas.push_back({data_offset, table_offsets, placed});
  data_offset = other.data_offset;
  table_offsets = other.table_offsets;
  placed = other.placed;
  reservations.insert(reservations.begin(), other.reservations.begin(), other.reservations.end());
}

void ArrayRecord::keep_last_sum(std::uint32_t sum) {
  last_sum = capacity > 0 && bytes % kBlockBytes != 0 ? std::optional(sum) : std::nullopt;
}

void ArrayRecord::touch(std::uint64_t revision, const std::vector<Extent>& blocks) {
  constexpr std::size_t kMostEntries = 16;
  const std::size_t runs_each = ceil_div(blocks.size(), kMostEntries / 2);
  for (std::size_t first = 0; first < blocks.size(); first += runs_each) {
    const Extent last = blocks[std::min(first + runs_each, blocks.size()) - 1];
    if (!history.empty() && history.back().blocks == hull_of(blocks[first], last))
      history.pop_back();
    history.push_back({revision, hull_of(blocks[first], last)});
  }
  for (; history.size() > kMostEntries; history.erase(history.begin()))
    history[1].blocks = hull_of(history[0].blocks, history[1].blocks);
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
