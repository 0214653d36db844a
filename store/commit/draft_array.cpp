#include "store/commit/draft_array.hpp"

#include <algorithm>
#include <utility>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/format/checksum_table.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kPieceBytes = 1_MiB;

}  // namespace

DraftArray::DraftArray(std::shared_ptr<Store> store, std::string name, ArrayRecord description,
                       IfSmall if_small, DeviceMask preferred)
    : store_(std::move(store)), name_(std::move(name)), record_(std::move(description)) {
  if (if_small == IfSmall::shares_one && is_small_size(record_.bytes)) {
    record_.id = Writer(*store_).new_array_id();
    in_memory_.resize(record_.bytes);
    return;
  }
  zero_from_ = Writer(*store_).place(record_, preferred);
  if (record_.bytes == 0) return;
  reservation_ = std::exchange(record_.reservations, {}).front();
  sums_.resize(record_.blocks());
  written_.resize(record_.blocks());
  parity_ = std::make_unique<ParityBuilder>(*store_, record_);
}

void DraftArray::require_open() const {
  if (finished_) {
    fail<ArrayError>(
        Errc::invalid_argument,
        "array {} can no longer be written: it was removed, or its transaction has ended",
        quote(name_));
  }
}

void DraftArray::require_no_map() const {
  if (open_maps_ > 0) {
    fail(Errc::busy, "array {} has an open writable map; close the map first", quote(name_));
  }
}

void DraftArray::require_unclaimed(Extent part) const {
  for (const Extent claim : claims_) {
    if (claim.overlap(part).bytes > 0) {
      fail(Errc::busy, "array {} is still being written from byte {}; wait for that transfer first",
           quote(name_), claim.offset);
    }
  }
}

void DraftArray::note_rewrite(Extent blocks) {
  for (std::uint64_t at = blocks.offset; parity_ && at < blocks.end(); at += kBlockBytes) {
    if (written_[at / kBlockBytes] != 0) parity_->invalidate({at, 1});
  }
}

void DraftArray::write_blocks(std::uint64_t offset, std::span<const std::byte> bytes) {
  note_rewrite({offset, bytes.size()});
  store_blocks(offset, bytes, {offset, bytes.size()});
}

void DraftArray::store_blocks(std::uint64_t offset, std::span<const std::byte> bytes,
                              Extent fresh) {
  if (!in_memory_.empty()) return void(std::ranges::copy(bytes, in_memory_.begin()));
  try {
    store_pieces(offset, bytes, fresh);
  } catch (...) {
    spoiled_by_ = "a write to it failed";
    throw;
  }
}

void DraftArray::store_pieces(std::uint64_t offset, std::span<const std::byte> bytes,
                              Extent fresh) {
  Medium& medium = this->medium();
  parallel_for(bytes.size(), kPieceBytes, [&](std::uint64_t begin, std::uint64_t end) {
    const auto piece = bytes.subspan(begin, end - begin);
    const std::uint64_t block = (offset + begin) / kBlockBytes;
    checksum_blocks(piece, std::span(sums_).subspan(block));
    medium.write(record_.data_offset + offset + begin, piece);
    const Extent added = fresh.overlap({offset + begin, piece.size()});
    parity_->add(added.offset, bytes.subspan(added.offset - offset, added.bytes));
    std::fill_n(&written_[block], ceil_div(piece.size(), kBlockBytes), 1);
  });
}

/// `out` is whole blocks, or ends with the array.
void DraftArray::read_written(std::uint64_t offset, std::span<std::byte> out) const {
  Medium& medium = this->medium();
  if (!in_memory_.empty()) return void(std::ranges::copy(in_memory_, out.begin()));
  parallel_for(out.size(), kPieceBytes, [&](std::uint64_t begin, std::uint64_t end) {
    std::vector<Extent> runs;
    for (std::uint64_t at = begin; at < end; at += kBlockBytes) {
      const Extent block{at, std::min(kBlockBytes, end - at)};
      if (written_[(offset + at) / kBlockBytes] != 0) {
        add_run(runs, block);
      } else {
        std::fill_n(&out[at], block.bytes, std::byte{});
      }
    }
    for (const Extent run : runs) {
      const auto bytes = out.subspan(run.offset, run.bytes);
      medium.read(record_.data_offset + offset + run.offset, bytes);
      std::vector<std::uint32_t> sums(ceil_div(run.bytes, kBlockBytes));
      checksum_blocks(bytes, sums);
      if (std::equal(sums.begin(), sums.end(), &sums_[(offset + run.offset) / kBlockBytes]))
        continue;
      fail(Errc::damaged, "{} does not hold what was just written to array {}, from byte {}",
           quote(store_->name()), quote(name_), offset + run.offset);
    }
  });
}

void DraftArray::read(std::uint64_t offset, std::span<std::byte> out) {
  const std::shared_lock guard(mutex_);
  require_open();
  require_no_map();
  const Extent wanted{offset, out.size()};
  require_unclaimed(wanted);
  for (const Extent part : wanted.split_at_blocks()) {
    if (part.bytes == 0) continue;
    const auto target = out.subspan(part.offset - offset, part.bytes);
    const Extent blocks = part.widened(kBlockBytes).overlap({0, record_.bytes});
    if (blocks == part) {
      read_written(part.offset, target);
    } else {
      Page page;
      read_written(blocks.offset, std::span(page).first(blocks.bytes));
      std::copy_n(&page[part.offset - blocks.offset], part.bytes, target.begin());
    }
  }
}

// The tables stay where they are, and only get shorter.
void DraftArray::shorten(std::uint64_t bytes) {
  const std::scoped_lock guard(mutex_);
  record_.shape = {bytes};
  record_.bytes = bytes;
  sums_.resize(record_.blocks());
  written_.resize(record_.blocks());
}

void DraftArray::patch_block(std::uint64_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const std::uint64_t start = round_down(offset, kBlockBytes);
  Page page{};
  const auto block = std::span(page).first(std::min(kBlockBytes, record_.bytes - start));
  read_written(start, block);
  const auto old = block.subspan(offset - start, bytes.size());
  if (parity_ && std::ranges::any_of(old, [](std::byte byte) { return byte != std::byte{}; }))
    parity_->invalidate({offset, bytes.size()});
  std::ranges::copy(bytes, old.begin());
  store_blocks(start, block, {offset, bytes.size()});
}

void DraftArray::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::scoped_lock guard(mutex_);
  require_open();
  require_no_map();
  require_unclaimed({offset, bytes.size()});
  write_locked(offset, bytes);
}

void DraftArray::write_locked(std::uint64_t offset, std::span<const std::byte> bytes) {
  const auto [head, body, tail] = Extent{offset, bytes.size()}.split_at_blocks();
  patch_block(head.offset, bytes.first(head.bytes));
  write_blocks(body.offset, bytes.subspan(head.bytes, body.bytes));
  patch_block(tail.offset, bytes.last(tail.bytes));
}

void DraftArray::zero_unwritten() {
  if (std::find(written_.begin(), written_.end(), 0) == written_.end()) return;
  Medium& medium = this->medium();
  const std::vector<std::byte> zeros(std::min(kPieceBytes, record_.bytes));
  const auto zero_sum = [&](std::uint64_t offset) {
    return crc32c(std::span(zeros).first(std::min(kBlockBytes, record_.bytes - offset)));
  };
  const std::uint32_t whole_block_sum = zero_sum(0);
  parallel_for(record_.bytes, kPieceBytes, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t at = begin; at < end; at += kBlockBytes) {
      const std::uint64_t run = at;
      for (; at < end && written_[at / kBlockBytes] == 0; at += kBlockBytes) {
        sums_[at / kBlockBytes] = at + kBlockBytes <= end ? whole_block_sum : zero_sum(at);
      }
      if (at > run && record_.data_offset + run < zero_from_) {
        medium.write(record_.data_offset + run, std::span(zeros).first(std::min(at, end) - run));
      }
    }
  });
  std::fill(written_.begin(), written_.end(), 1);
}

void DraftArray::open_map(Backing backing, const Attach& attach) {
  const std::scoped_lock guard(mutex_);
  require_open();
  require_unclaimed({0, record_.bytes});
  if (!in_memory_.empty()) backing = Backing::copy;
  if (mapping_ && backing != backing_) {
    fail(Errc::path_unavailable, "the array has an open writable map by another path");
  }
  std::shared_ptr<Mapping> mapping = mapping_;
  if (!mapping && backing == Backing::medium) {
    zero_unwritten();
    naming_place(name_, record_, 0, [&] {
      mapping = medium().map({record_.data_offset, record_.bytes}, Mode::write);
    });
  } else if (!mapping) {
    mapping = Mapping::anonymous(record_.bytes);
    read_written(0, mapping->bytes());
  }
  attach(mapping);
  mapping_ = std::move(mapping);
  backing_ = backing;
  ++open_maps_;
}

void DraftArray::sum_mapped(std::uint64_t end, const std::function<void(Extent)>& hand_over) {
  if (!parity_) return;
  parity_->start_over();
  parity_->add_and_sum(0, mapping_->bytes().first(end), sums_, hand_over);
}

void DraftArray::write_back_copy() {
  const std::span<std::byte> copy = mapping_->bytes();
  const std::uint64_t whole = round_down(copy.size(), kBlockBytes);
  sum_mapped(whole, [&](Extent part) {
    medium().write_bulk(std::array{
        IoPiece{record_.data_offset + part.offset, copy.subspan(part.offset, part.bytes)}});
  });
  std::fill_n(written_.begin(), whole / kBlockBytes, 1);
  store_blocks(whole, copy.subspan(whole), {whole, copy.size() - whole});
}

// The sums are taken under the mutex, so that of two maps the one that closes last has the say.
void DraftArray::close_map() {
  const std::scoped_lock guard(mutex_);
  require_open();
  if (backing_ == Backing::copy) {
    write_back_copy();
  } else {
    sum_mapped(record_.bytes, [&](Extent part) {
      medium().flush_mapped(*mapping_, record_.data_offset, {&part, 1});
    });
  }
  release_map();
}

void DraftArray::abandon_map() noexcept {
  const std::scoped_lock guard(mutex_);
  spoiled_by_ = "a writable map of it was destroyed without a successful close()";
  release_map();
}

void DraftArray::bar_commit() noexcept {
  const std::scoped_lock guard(mutex_);
  spoiled_by_ = "it was not filled";
}

void DraftArray::release_map() {
  if (--open_maps_ > 0) return;
  mapping_.reset();
  free_if_unused();
}

void DraftArray::free_if_unused() {
  if (finished_ && open_maps_ == 0 && claims_.empty()) reservation_.reset();
}

void DraftArray::require_settled_locked() const {
  require_no_map();
  require_unclaimed({0, record_.bytes});
  if (!spoiled_by_.empty()) {
    fail(Errc::invalid_argument, "array {} cannot be committed because {}; create it again",
         quote(name_), spoiled_by_);
  }
}

void DraftArray::require_settled() {
  const std::scoped_lock guard(mutex_);
  require_settled_locked();
}

ArrayRecord DraftArray::seal() {
  const std::scoped_lock guard(mutex_);
  require_settled_locked();
  ArrayRecord sealed = record_;
  if (reservation_) {
    zero_unwritten();
    ChecksumTable(medium(), store_->uuid(), record_).write(sums_);
    parity_->finish();
    sealed.reservations.push_back(std::move(reservation_));
  }
  finished_ = true;
  return sealed;
}

ArrayRecord DraftArray::seal(SmallArrayWriter& small_arrays) {
  ArrayRecord sealed = seal();
  if (in_memory_.empty()) return sealed;
  sealed.last_sum = crc32c(in_memory_);
  small_arrays.add(sealed, in_memory_);
  return sealed;
}

void DraftArray::discard() noexcept {
  const std::scoped_lock guard(mutex_);
  finished_ = true;
  free_if_unused();
}

}  // namespace pmgpu::detail
