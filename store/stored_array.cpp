#include "store/stored_array.hpp"

#include <algorithm>
#include <cstring>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "store/checksum_table.hpp"

namespace pmgpu::detail {

Extent StoredArray::blocks_around(Extent part) const {
  const Extent wide = part.widened(kBlockBytes);
  return {wide.offset, std::min(wide.end(), record_.bytes) - wide.offset};
}

void StoredArray::expect_to_verify(Extent part) const {
  if (part.bytes < 8_MiB) return;
  const Extent blocks = part.widened(kBlockBytes);
  ChecksumTable(medium(), store_->uuid(), record_)
      .expect_read(blocks.offset / kBlockBytes, blocks.bytes / kBlockBytes);
}

std::vector<std::uint32_t> StoredArray::stored_checksums(Extent blocks) const {
  std::vector<std::uint32_t> sums(ceil_div(blocks.bytes, kBlockBytes));
  const ChecksumTable table(store_->medium(), store_->uuid(), record_);
  if (!table.read(blocks.offset / kBlockBytes, sums)) {
    fail(Errc::damaged,
         "array {} in {} cannot be verified from byte {}: both copies of its checksums are "
         "damaged; restore it "
         "from a backup, or read it without verifying",
         quote(name_), quote(store_->name()), blocks.offset);
  }
  return sums;
}

void StoredArray::compare(std::uint64_t offset, std::span<const std::uint32_t> found,
                          std::span<const std::uint32_t> expected) const {
  const auto wrong = std::mismatch(found.begin(), found.end(), expected.begin()).first;
  if (wrong == found.end()) return;
  fail(Errc::damaged,
       "array {} in {} is damaged: the block at byte {} fails its checksum; restore it from a "
       "backup or store it again",
       quote(name_), quote(store_->name()), offset + ((wrong - found.begin()) * kBlockBytes));
}

void StoredArray::verify(Extent blocks, std::span<const std::uint32_t> found) const {
  compare(blocks.offset, found, stored_checksums(blocks));
}

void StoredArray::read_blocks(std::uint64_t offset, std::span<std::byte> out,
                              std::span<const std::uint32_t> expected) const {
  naming_place(name_, record_, offset, [&] { medium().read(record_.data_offset + offset, out); });
  if (expected.empty()) return;
  std::vector<std::uint32_t> found(ceil_div(out.size(), kBlockBytes));
  checksum_blocks(out, found);
  compare(offset, found, expected);
}

void StoredArray::read_piece(std::uint64_t offset, std::span<std::byte> out, Verify verify) const {
  if (verify == Verify::no) return read_blocks(offset, out, {});
  const Extent blocks = blocks_around({offset, out.size()});
  const std::vector<std::uint32_t> expected = stored_checksums(blocks);
  if (blocks.bytes == out.size()) return read_blocks(offset, out, expected);
  std::vector<std::byte> whole(blocks.bytes);
  read_blocks(blocks.offset, whole, expected);
  std::memcpy(out.data(), &whole[offset - blocks.offset], out.size());
}

void StoredArray::read(std::uint64_t offset, std::span<std::byte> out, Verify verify) const {
  if (out.empty()) return;
  // Pieces meet on block boundaries, and are small enough to be summed while still in the cache.
  const std::uint64_t lead = offset % kBlockBytes;
  parallel_for(lead + out.size(), 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    begin = std::max(begin, lead);
    read_piece(offset - lead + begin, out.subspan(begin - lead, end - begin), verify);
  });
}

Fence naming_failure(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                     Fence fence) {
  if (!fence) return nullptr;
  return [&name, &array, offset, fence = std::move(fence)] {
    bool passed = false;
    naming_place(name, array, offset, [&] { passed = fence(); });
    return passed;
  };
}

void naming_place(const std::string& name, const ArrayRecord& array, std::uint64_t offset,
                  const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("array " + quote(name))) throw;
    const auto* const placed = dynamic_cast<const IoError*>(&error);
    fail(error.code(), "array {}, from byte {}: {}", quote(name),
         placed != nullptr ? placed->offset() - array.data_offset : offset, error.what());
  }
}

Extent element_range(const std::string& name, const ArrayRecord& array, const ElementType& type,
                     std::uint64_t first, std::optional<std::uint64_t> count) {
  if (type.dtype && *type.dtype != array.dtype) {
    fail(Errc::wrong_type, "array {} holds {}, not {}", quote(name), to_string(array.dtype),
         to_string(*type.dtype));
  }
  if (!type.dtype && !type.views_any_array &&
      (array.dtype != Dtype::uint8 || array.bytes % type.bytes != 0)) {
    fail(Errc::wrong_type,
         "array {} holds {} bytes of {}; a struct of {} bytes needs a uint8 array whose size is a "
         "multiple of that",
         quote(name), array.bytes, to_string(array.dtype), type.bytes);
  }
  const std::uint64_t size = array.bytes / type.bytes;
  if (first > size || count.value_or(0) > size - first) {
    fail(Errc::invalid_argument,
         "array {} has {} elements, so {} from element {} on are out of range", quote(name), size,
         count ? fmt::format("{}", *count) : "those", first);
  }
  return {first * type.bytes, count.value_or(size - first) * type.bytes};
}

}  // namespace pmgpu::detail
