// Every reader of a committed array ends in the first judge() below, which alone decides what is
// summed and what a wrong sum means, and in require(), which alone words the outcome. A read that
// fails is made again by store/parity/mending.hpp, so sound data pays nothing for that.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/arrays/checksum_cache.hpp"
#include "store/arrays/older_save.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/in_place/array_edit.hpp"
#include "store/parity/healing.hpp"
#include "store/parity/mending.hpp"

namespace pmgpu::detail {
namespace {

using Kind = ReadStatus::Kind;
using Subject = ReadStatus::Subject;

/// One read may run within another, as in a gather, and only the inner makes the offer.
struct OffersOlderSave : ArrayError {
  using ArrayError::ArrayError;
};

/// Throws `error` anew if the array is part of a checkpoint that has an older save.
void point_to_older_save(const Catalog& catalog, std::uint64_t array_id, const Error& error) {
  const auto is_it = [&](const auto& member) { return member.second.id == array_id; };
  for (const auto& [name, object] : catalog.objects()) {
    if (object->aside.empty() || std::ranges::none_of(object->arrays, is_it)) continue;
    const auto older = older_save_of(*object);
    if (!older) return;
    fail<OffersOlderSave>(
        error.code(),
        "{}; or let `pmgpu check --repair` verify the older save, {}, and go back to it",
        error.what(), describe_step(*older));
  }
}

}  // namespace

ReadStatus StoredArray::judge(Extent blocks, const SumBlocks& sum) const {
  const ChecksumTable table = this->table();
  const auto unless_changed = [&](ReadStatus damage) {
    const ReadStatus change = look_for_change();
    return change.kind == Kind::changed ? change : damage;
  };
  for (const Extent sealed : blocks_around(blocks).without(record_.in_place.unsealed)) {
    const std::uint64_t first = sealed.offset / kBlockBytes;
    const std::uint64_t count = ceil_div(sealed.bytes, kBlockBytes);
    if (count == 0) continue;
    // Pages and rows come by the million, and must not allocate.
    std::array<std::uint32_t, 512> few;
    std::vector<std::uint32_t> many(2 * count > few.size() ? 2 * count : 0);
    const std::span found(many.empty() ? few.data() : many.data(), count);
    const std::span stored(found.data() + count, count);
    sum(sealed, found);
    if (grown_ && sealed.end() == record_.bytes) found.back() = add_hidden_bytes(found.back());
    if (!(checksums_ ? checksums_->read(table, first, stored) : table.read(first, stored)))
      return unless_changed(ReadStatus::bad_table(sealed.offset));
    const std::uint64_t good = std::ranges::mismatch(found, stored).in1 - found.begin();
    if (good < count) return unless_changed(ReadStatus::bad_block((first + good) * kBlockBytes));
  }
  return {};
}

ReadStatus StoredArray::judge(Extent blocks, const std::byte* in_host_memory) const {
  return judge(blocks, [&](Extent part, std::span<std::uint32_t> sums) {
    checksum_blocks({in_host_memory + (part.offset - blocks.offset), part.bytes}, sums);
  });
}

ReadStatus StoredArray::judge(Extent blocks, std::span<const std::uint32_t> sums,
                              const Download& download) const {
  const auto sum = [&](Extent part, std::span<std::uint32_t> found) {
    const std::uint64_t start = part.offset - blocks.offset;
    std::copy_n(&sums[start / kBlockBytes], found.size(), found.begin());
    if (!download || part.bytes % kBlockBytes == 0) return;
    // The checksum of an array's last block leaves its padding out.
    Page page;
    const auto last = std::span(page).first(part.bytes % kBlockBytes);
    download(start + part.bytes - last.size(), last);
    found.back() = crc32c(last);
  };
  return judge(blocks, std::cref(sum));
}

std::uint32_t StoredArray::add_hidden_bytes(std::uint32_t sum) const {
  Page page;
  const auto hidden =
      std::span(page).first(std::min(record_.all_blocks().bytes, grown_->bytes) - record_.bytes);
  if (!hidden.empty()) medium().read(record_.data_offset + record_.bytes, hidden);
  return crc32c(hidden, sum);
}

ReadStatus StoredArray::look_for_change() const {
  if (record_.slide && store_->revisions().has_moved(record_))
    return {Kind::changed, Subject::place};
  return {!is_frozen() && store_->revisions().has_changed(record_) ? Kind::changed : Kind::good};
}

void StoredArray::require(ReadStatus status) const {
  if (status.kind == Kind::good) return;
  const std::string array = fmt::format("array {} in {}", quote(name_), quote(store_->name()));
  if (status.subject == Subject::place) {
    fail<ArrayError>(Errc::busy, "{} is being moved; open the namespace again once that is over",
                     array);
  }
  if (status.kind == Kind::changed) {
    fail<ArrayError>(
        Errc::changed,
        "{} was changed in place by the process that was reading it, or has been "
        "restored or removed since a change; open the namespace anew, and read it again",
        array);
  }
  store_->trust().revoke_all();
  if (status.subject == Subject::checksums) {
    fail<ArrayError>(Errc::damaged,
                     "{} cannot be verified from byte {}: both copies of its checksums are "
                     "damaged; restore it from a backup, or read it without verifying",
                     array, status.offset);
  }
  fail<ArrayError>(Errc::damaged,
                   "{} is damaged: the block at byte {} fails its checksum; restore it from a "
                   "backup or store it again",
                   array, status.offset);
}

void StoredArray::expect_to_verify(Extent part) const {
  if (part.bytes < 8_MiB) return;
  const Extent blocks = part.widened(kBlockBytes);
  table().expect_read(blocks.offset / kBlockBytes, blocks.bytes / kBlockBytes);
}

void StoredArray::count_read(std::uint64_t bytes) const {
  if (counts_reads_ && bytes > 0 && store_->known_devices().known().count() > 1)
    store_->read_counts().add(name_, bytes);
}

void StoredArray::reading(std::span<const Extent> parts, Verify verify,
                          const std::function<void()>& read_and_verify) const {
  require_whole(verify);  // also before a forked child takes the locks that follow
  count_read(std::transform_reduce(parts.begin(), parts.end(), std::uint64_t{0}, std::plus(),
                                   std::mem_fn(&Extent::bytes)));
  const auto edit = is_frozen() ? nullptr : store_->uses().edit_of(record_.id);
  if (edit) edit->show_to_reads(parts);
  try {
    read_and_verify();
  } catch (const OffersOlderSave&) {
    throw;
  } catch (const Error& error) {
    require(look_for_change());
    if (!is_damage(error.code())) throw;
    store_->trust().revoke_all();
    if (dynamic_cast<const ArrayError*>(&error) != nullptr)
      point_to_older_save(*store_->catalog(), record_.id, error);
    throw;
  }
  require(look_for_change());
  heal_what_reads_found(*store_);
}

bool StoredArray::is_read_by(const auto& read_and_verify) const {
  try {
    read_and_verify();
    return true;
  } catch (const Error& error) {
    if (is_damage(error.code())) store_->trust().revoke_all();
    if (!may_mend(error)) throw;
    return false;
  }
}

void StoredArray::read_piece(std::uint64_t offset, std::span<std::byte> out, Verify verify) const {
  const Extent part{offset, out.size()};
  const Extent needed = verify == Verify::yes ? blocks_around(part) : part;
  std::vector<std::byte> wider(needed == part ? 0 : needed.bytes);
  const std::span<std::byte> bytes = wider.empty() ? out : wider;
  reading({&needed, 1}, verify, [&] {
    const Source source = source_of(needed.offset);
    const bool is_read = is_read_by([&] {
      naming_place(name_, source.record, needed.offset,
                   [&] { source.medium.read(source.record.data_offset + needed.offset, bytes); });
      if (verify == Verify::yes) require(judge(needed, bytes.data()));
    });
    if (is_read) return;
    const Extent blocks = blocks_around(needed);
    std::vector<std::byte> mended(blocks.bytes);
    read_mending(*this, source.record.device(), blocks.offset, mended, verify);
    std::copy_n(&mended[needed.offset - blocks.offset], bytes.size(), bytes.begin());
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

void StoredArray::load(std::span<const Extent> runs, Verify verify, const Load& load,
                       const Download& download, const Upload& upload) const {
  std::vector<Extent> extents(runs.begin(), runs.end());
  const Source source = source_of(runs.front().offset);
  for (Extent& extent : extents) extent = source.record.on_medium(extent);
  std::vector<std::uint32_t> sums(verify == Verify::yes ? total_bytes(extents) / kBlockBytes : 0);
  const auto load_and_verify = [&] {
    naming_place(name_, source.record, runs.front().offset,
                 [&] { load(source.medium, extents, sums); });
    if (verify == Verify::no) return;
    std::uint64_t start = 0;
    for (const Extent run : runs) {
      require(judge(run, std::span(sums).subspan(start / kBlockBytes),
                    [&](std::uint64_t at, auto target) { download(start + at, target); }));
      start += run.bytes;
    }
  };
  reading(runs, verify, [&] {
    if (is_read_by(load_and_verify)) return;
    std::uint64_t start = 0;
    for (const Extent run : runs) {
      std::vector<std::byte> mended(blocks_around(run).bytes);
      read_mending(*this, source.record.device(), run.offset, mended, verify);
      upload(std::exchange(start, start + run.bytes), mended);
    }
  });
}

IoTally StoredArray::read_blocks(std::vector<IoPiece> pieces, Verify verify) const {
  if (pieces.empty()) return {};
  const Source source = source_of(pieces.front().offset);
  const std::uint64_t start = source.record.data_offset;
  for (IoPiece& piece : pieces) piece.offset += start;
  IoTally tally;
  const bool is_read = is_read_by([&] {
    naming_place(name_, source.record, pieces.front().offset - start,
                 [&] { tally = source.medium.read_bulk(pieces); });
    if (verify == Verify::no) return;
    for (const auto& [offset, memory] : pieces)
      require(judge({offset - start, memory.size()}, memory.data()));
  });
  if (is_read) return tally;
  for (const auto& [offset, memory] : pieces) {
    const Extent own = blocks_around({offset - start, memory.size()});
    read_mending(*this, source.record.device(), own.offset, memory.first(own.bytes), verify);
  }
  return tally;
}

void StoredArray::scan(Extent blocks, Verify verify,
                       const std::function<void(const Share&)>& use) const {
  parallel_for(blocks.bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    const auto buffer = Mapping::scratch(end - begin);
    const Extent share{blocks.offset + begin, end - begin};
    const auto bytes = buffer->bytes().first(share.bytes);
    read_blocks({{share.offset, bytes}}, Verify::no);
    const Extent own = blocks_around(share);
    std::vector<std::uint32_t> sums(share.bytes / kBlockBytes);
    checksum_blocks(bytes.first(own.bytes), sums);
    if (verify == Verify::yes && !is_read_by([&] { require(judge(own, sums)); })) {
      const unsigned device = source_of(own.offset).record.device();
      read_mending(*this, device, own.offset, bytes.first(own.bytes), verify);
      checksum_blocks(bytes.first(own.bytes), sums);
    }
    if (use) use({own, bytes, sums});
  });
}

}  // namespace pmgpu::detail
