#include "store/arrays/stored_array.hpp"

#include <algorithm>
#include <cstring>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/arrays/checksum_cache.hpp"
#include "store/arrays/older_save.hpp"
#include "store/in_place/array_edit.hpp"
#include "store/sharing/committed_view.hpp"

namespace pmgpu::detail {

StoredArray::StoredArray(std::shared_ptr<Store> store, std::string name, ArrayRecord record,
                         std::shared_ptr<const PendingLog> log)
    : store_(std::move(store)), name_(std::move(name)), record_(std::move(record)) {
  if (log) view_ = with_log_applied(store_->medium(), record_, std::move(log));
  if (record_.slide) view_ = with_slide_undone(store_->medium(), record_);
}

Medium& StoredArray::medium() const {
  Medium& stored = store_->medium();
  return view_ ? *view_ : stored;
}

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

void StoredArray::fail_table(std::uint64_t offset) const {
  fail(Errc::damaged,
       "array {} in {} cannot be verified from byte {}: both copies of its checksums are damaged; "
       "restore it from a backup, or read it without verifying",
       quote(name_), quote(store_->name()), offset);
}

void StoredArray::fail_checksum(std::uint64_t offset) const {
  fail(Errc::damaged,
       "array {} in {} is damaged: the block at byte {} fails its checksum; restore it from a "
       "backup or store it again",
       quote(name_), quote(store_->name()), offset);
}

void StoredArray::verify(Extent blocks, std::span<const std::uint32_t> found) const {
  const ChecksumTable table(medium(), store_->uuid(), record_);
  for (const Extent sealed : blocks.without(record_.in_place.unsealed)) {
    if (sealed.bytes == 0) continue;
    const auto own = found.subspan((sealed.offset - blocks.offset) / kBlockBytes,
                                   ceil_div(sealed.bytes, kBlockBytes));
    if (checksums_) {
      verify_from_cache(sealed, own);
      continue;
    }
    std::vector<std::uint32_t> stored(own.size());
    if (!table.read(sealed.offset / kBlockBytes, stored)) fail_table(sealed.offset);
    const auto wrong = std::mismatch(stored.begin(), stored.end(), own.begin()).first;
    if (wrong != stored.end())
      fail_checksum(sealed.offset + ((wrong - stored.begin()) * kBlockBytes));
  }
}

void StoredArray::verify_from_cache(Extent sealed, std::span<const std::uint32_t> found) const {
  const ChecksumTable table(medium(), store_->uuid(), record_);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::uint64_t offset = sealed.offset + (i * kBlockBytes);
    const auto stored = checksums_->sum_of(table, offset / kBlockBytes);
    if (!stored) fail_table(offset);
    if (*stored != found[i]) fail_checksum(offset);
  }
}

std::shared_ptr<const StoredArray> StoredArray::caching_checksums(const Budget& budget) const {
  auto caching = std::make_shared<StoredArray>(*this);
  caching->checksums_ = std::make_shared<ChecksumCache>(record_.blocks(), budget);
  return caching;
}

void StoredArray::require_changeable(Verify verify) const {
  if (record_.slide) {
    fail(Errc::busy, "array {} in {} is half moved; run `pmgpu check --repair`", quote(name_),
         quote(store_->name()));
  }
  require_whole(verify);
}

void StoredArray::require_in_place() const {
  if (is_in_place()) return;
  fail(Errc::path_unavailable, "array {} is read through {} that a writer has yet to finish",
       quote(name_), record_.slide ? "a move" : "the log of a commit");
}

void StoredArray::require_whole(Verify verify) const {
  if (record_.in_place.log == LogState::pending && !view_) {
    fail(Errc::busy,
         "array {} in {} has a committed batch that is not applied in full; run `pmgpu check "
         "--repair`",
         quote(name_), quote(store_->name()));
  }
  if (record_.in_place.log == LogState::lost && verify == Verify::yes) {
    fail(Errc::damaged,
         "array {} in {} is damaged: it may hold half of a batch whose log was lost, or has lost "
         "blocks in a move; restore it from a backup, or read it without verifying",
         quote(name_), quote(store_->name()));
  }
}

void StoredArray::require_unchanged() const {
  if (record_.slide && store_->revisions().has_moved(record_)) {
    fail(Errc::busy, "array {} in {} is being moved; open the namespace again once that is over",
         quote(name_), quote(store_->name()));
  }
  if (!store_->revisions().has_changed(record_)) return;
  fail(Errc::changed,
       "array {} in {} was changed in place by the process that was reading it, or has been "
       "removed since a change; open the namespace anew, and read it again",
       quote(name_), quote(store_->name()));
}

void StoredArray::reading(std::span<const Extent> parts, Verify verify,
                          const std::function<void()>& read_and_verify) const {
  static_cast<void>(medium());  // a forked child must not take the locks that follow
  require_whole(verify);
  if (const auto edit = store_->uses().edit_of(record_.id)) edit->show_to_reads(parts);
  try {
    read_and_verify();
  } catch (const Error& error) {
    require_unchanged();
    if (error.code() != Errc::damaged && error.code() != Errc::io) throw;
    store_->trust().revoke_all();
    offer_older_save(*store_->catalog(), record_.id, error);
    throw;
  }
  require_unchanged();
}

void StoredArray::read_piece(std::uint64_t offset, std::span<std::byte> out, Verify verify) const {
  const Extent part{offset, out.size()};
  const Extent needed = verify == Verify::yes ? blocks_around(part) : part;
  std::vector<std::byte> wider(needed == part ? 0 : needed.bytes);
  const std::span<std::byte> bytes = wider.empty() ? out : wider;
  reading({&needed, 1}, verify, [&] {
    naming_place(name_, record_, needed.offset,
                 [&] { medium().read(record_.data_offset + needed.offset, bytes); });
    if (verify == Verify::no) return;
    std::vector<std::uint32_t> found(ceil_div(bytes.size(), kBlockBytes));
    checksum_blocks(bytes, found);
    this->verify(needed, found);
  });
  if (!wider.empty()) std::memcpy(out.data(), &wider[offset - needed.offset], out.size());
}

void StoredArray::read(std::uint64_t offset, std::span<std::byte> out, Verify verify) const {
  if (out.empty()) return;
  // Pieces meet on block boundaries, and are small enough to be summed while still in the cache.
  const std::uint64_t lead = offset % kBlockBytes;
  parallel_for(lead + out.size(), 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    begin = std::max(begin, lead);
    const Extent piece{offset - lead + begin, end - begin};
    // Ragged ends go through a buffer, which is not worth making for many whole blocks.
    for (const Extent part :
         piece.bytes < 64_KiB ? std::array<Extent, 3>{piece} : piece.split_at_blocks()) {
      if (part.bytes > 0)
        read_piece(part.offset, out.subspan(part.offset - offset, part.bytes), verify);
    }
  });
}

std::shared_ptr<Mapping> StoredArray::map(Extent blocks) const {
  require_in_place();
  std::shared_ptr<Mapping> mapping;
  naming_place(name_, record_, blocks.offset, [&] { mapping = store_->map(record_, blocks); });
  return mapping;
}

void StoredArray::scan(Extent blocks, const std::function<void(const Share&)>& use) const {
  parallel_for(blocks.bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    const auto buffer = Mapping::scratch(end - begin);
    const Extent share{blocks.offset + begin, end - begin};
    const auto bytes = buffer->bytes().first(share.bytes);
    naming_place(name_, record_, share.offset, [&] {
      medium().read_bulk(std::array{IoPiece{record_.data_offset + share.offset, bytes}});
    });
    const Extent own = blocks_around(share);
    std::vector<std::uint32_t> sums(share.bytes / kBlockBytes);
    checksum_blocks(bytes.first(own.bytes), sums);
    use({own, bytes, sums});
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

std::uint64_t row_bytes(const std::string& name, const ArrayRecord& array,
                        const ElementType& type) {
  const std::uint64_t bytes =
      array.shape.empty() || array.bytes == 0 ? 0 : array.bytes / array.shape[0];
  if (bytes == 0 || bytes % type.bytes != 0) {
    fail(Errc::wrong_type, "array {} has no rows that hold whole elements of {} bytes", quote(name),
         type.bytes);
  }
  return bytes;
}

}  // namespace pmgpu::detail
