#include "access/checkpoint/checkpoint_slot.hpp"

#include <algorithm>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "base/checksum/checksum.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/draft_array.hpp"
#include "store/format/checksum_table.hpp"

namespace pmgpu::detail {
namespace {

/// What a thread reads at once to verify it.
constexpr std::uint64_t kVerifiedBytes = 4_MiB;

}  // namespace

CheckpointSlot::CheckpointSlot(Processor& processor, std::shared_ptr<Store> store,
                               const std::string& name, const CheckpointBuffers& buffers)
    : processor_(processor), store_(std::move(store)), name_(name) {
  std::uint64_t chunks = 0;
  for (const auto& [member, buffer] : buffers) {
    const ArrayRecord array{.dtype = buffer.dtype,
                            .shape = buffer.shape,
                            .has_parity = store_->gives_parity(),
                            .bytes = buffer.memory.size()};
    buffers_.push_back({.member = member,
                        .label = member_label(name, member),
                        .source = buffer.memory,
                        .first_chunk = chunks,
                        .sums = std::vector<std::uint32_t>(array.blocks()),
                        .array = array,
                        .parity = SaveParity(array)});
    chunks += ceil_div(array.bytes, kChunkBytes);
  }
  digests_.resize(chunks);
  digests_on_processor_ =
      processor.allocate((chunks + 1) * (sizeof(Digest) + 1), "the digests of a checkpoint");
  for (Buffer& buffer : buffers_) {
    buffer.first_parity_chunk = chunks;
    chunks += ceil_div(buffer.parity.bytes(), kChunkBytes);
  }
  chunks_ = chunks;
}

void CheckpointSlot::expect(const std::optional<SaveRecords>& spare) {
  if (!spare || (!knows(*spare) && !load(*spare))) digests_id_ = 0;
  start_ = store_->trust().now();
  trusted_since_ = store_->trust().since(digests_id_);
  // Trust that comes from verifying a save says nothing of its parity.
  rewrites_parity_ = !trusted_since_ || trusted_since_ != own_trust_;
  verifies_while_keeping_ = false;
  skipped_ = false;
}

void CheckpointSlot::begin(std::optional<SaveRecords> spare) {
  if (!spare || !knows(*spare)) digests_id_ = 0;
  const auto checkpoint = store_->catalog()->object(name_);
  const DeviceMask devices = checkpoint ? checkpoint->devices.named : DeviceMask();
  for (Buffer& buffer : buffers_) {
    const Extent all = buffer.array.all_blocks();
    const Extent old_place = buffer.array.on_medium(all);
    if (spare) buffer.array = std::move(spare->arrays.at(buffer.member));
    Writer(*store_).place(buffer.array, devices);
    if (!spare || buffer.array.on_medium(all) != old_place) {
      buffer.address.reset();
      buffer.mapping.reset();
    }
    for (const Extent extent : buffer.array.extents())
      store_->medium_of(buffer.array).reserve(extent);
  }
}

DeviceMask CheckpointSlot::devices() const {
  DeviceMask all;
  for (const Buffer& buffer : buffers_) all |= buffer.array.devices();
  return all;
}

bool CheckpointSlot::load(const SaveRecords& spare) {
  if (!spare.digests || spare.digests->bytes != (digests_.size() + 1) * sizeof(Digest))
    return false;
  std::vector<Digest> stored(digests_.size() + 1);
  try {
    StoredArray(store_, "digests", *spare.digests)
        .read(0, std::as_writable_bytes(std::span(stored)), Verify::yes);
  } catch (const Error&) {
    return false;
  }
  for (Buffer& buffer : buffers_) {
    const ArrayRecord& array = spare.arrays.at(buffer.member);
    const ChecksumTable table(store_->medium_of(array), store_->uuid(), array);
    if (!table.read(0, buffer.sums)) return false;
  }
  seed_ = stored.front().low;
  digests_.assign(stored.begin() + 1, stored.end());
  processor_.upload(digests_on_processor_.get(), std::as_bytes(std::span(digests_)));
  digests_id_ = spare.digests->id;
  return true;
}

std::vector<Extent> CheckpointSlot::find_damaged(const Buffer& buffer,
                                                 const std::vector<Extent>& runs) const {
  if (runs.empty()) return {};
  const ArrayRecord& array = buffer.array;
  const auto scratch = Mapping::scratch(total_bytes(runs));
  const std::vector<IoPiece> pieces = back_to_back(runs, scratch->bytes().data());
  try {
    StoredArray(store_, buffer.label, array).as_stored().read_blocks(pieces, Verify::no);
  } catch (const Error&) {
    return runs;
  }
  // Its tables are yet to be written, so the sums that this slot knows stand in for them.
  std::vector<Extent> damaged;
  for (const auto& [at, chunk] : split_pieces(pieces, kChunkBytes)) {
    std::array<std::uint32_t, kBlocksPerChunk> sums{};
    checksum_blocks(chunk.first(std::min(chunk.size(), array.bytes - at)), sums);
    if (!std::equal(sums.begin(), sums.begin() + (chunk.size() / kBlockBytes),
                    &buffer.sums[at / kBlockBytes])) {
      add_run(damaged, {at, chunk.size()});
    }
  }
  return damaged;
}

void CheckpointSlot::verify_now(const RunSteps& run) {
  std::vector<Piece> pieces;
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    const Extent all = buffers_[index].array.all_blocks();
    for (std::uint64_t at = 0; at < all.bytes; at += kVerifiedBytes)
      pieces.push_back({index, all.overlap({at, kVerifiedBytes})});
  }
  run(pieces.size(), [&](std::uint64_t index) {
    const Buffer& buffer = buffers_[pieces[index].buffer];
    for (const Extent damaged : find_damaged(buffer, {pieces[index].part})) {
      for (std::uint64_t at = damaged.offset; at < damaged.end(); at += kChunkBytes)
        ++digests_[buffer.first_chunk + (at / kChunkBytes)].low;
    }
  });
  processor_.upload(digests_on_processor_.get(), std::as_bytes(std::span(digests_)));
  trusted_since_ = start_;
}

void CheckpointSlot::attach() {
  for (Buffer& buffer : buffers_) {
    if (buffer.address || buffer.array.bytes == 0) continue;
    Medium& medium = store_->medium_of(buffer.array);
    // It may have overflowed to another device than the path was chosen for.
    const auto rule =
        rule_against(Path::mapped, processor_.is_gpu(), medium.kind(), Mode::write, Use::map);
    if (!rule.empty()) throw Error(Errc::path_unavailable, std::string(rule));
    naming_place(buffer.label, buffer.array, 0, [&] {
      const Extent blocks = buffer.array.on_medium(buffer.array.all_blocks());
      buffer.mapping = medium.map(hull_of(blocks, buffer.array.parity()), Mode::write);
    });
    buffer.address = attach_array(processor_, buffer.mapping, buffer.label);
  }
}

std::vector<CheckpointSlot::Piece> CheckpointSlot::wholes() const {
  std::vector<Piece> all;
  for (const bool is_parity : {false, true}) {
    for (std::size_t index = 0; const Buffer& buffer : buffers_) {
      all.push_back(
          {index++, {0, is_parity ? buffer.parity.bytes() : buffer.source.size()}, is_parity});
    }
  }
  return all;
}

std::uint64_t CheckpointSlot::offset_of(Piece piece) const {
  const ArrayRecord& array = buffers_[piece.buffer].array;
  return piece.part.offset + (piece.is_parity ? array.parity().offset - array.data_offset : 0);
}

void CheckpointSlot::capture(Piece piece, std::byte* staging, ChunkReport* all_reports,
                             std::uint64_t round, Capturer& stream) const {
  const Buffer& buffer = buffers_[piece.buffer];
  const Extent read = piece.is_parity ? Extent{0, buffer.source.size()} : piece.part;
  const std::uint64_t chunk = buffer.first_chunk + (read.offset / kChunkBytes);
  auto* const known = reinterpret_cast<Digest*>(digests_on_processor_.get());
  Capture work{.source = &buffer.source[read.offset],
               .bytes = read.bytes,
               .target = staging != nullptr ? staging : buffer.address.get() + offset_of(piece),
               .known = known + chunk,
               .is_copied = reinterpret_cast<std::uint8_t*>(known + digests_.size()) + chunk,
               .reports = all_reports + chunk,
               .round = round,
               .everything = verifies_while_keeping_ || digests_id_ == 0,
               .key = lanes::make_key(seed_)};
  if (!piece.is_parity) return stream.capture(work);
  work.reports = all_reports + buffer.first_parity_chunk + (piece.part.offset / kChunkBytes);
  work.everything |= rewrites_parity_;
  stream.capture_parity(buffer.parity.capture(work, piece.part));
}

void CheckpointSlot::store(Piece piece, std::vector<Extent> runs, std::byte* staging) const {
  if (runs.empty()) return;
  const Buffer& buffer = buffers_[piece.buffer];
  const ArrayRecord& array = buffer.array;
  naming_place(buffer.label, array, piece.is_parity ? 0 : runs.front().offset, [&] {
    Medium& medium = store_->medium_of(array);
    const std::uint64_t start = offset_of(piece);
    for (Extent& run : runs) run.offset += start - piece.part.offset;
    if (staging == nullptr) return medium.flush_mapped(*buffer.mapping, array.data_offset, runs);
    std::vector<IoPiece> pieces;
    pieces.reserve(runs.size());
    for (const Extent run : runs) {
      pieces.push_back(
          {array.data_offset + run.offset, {staging + (run.offset - start), run.bytes}});
    }
    medium.write_bulk(pieces);
  });
}

std::uint64_t CheckpointSlot::keep(Piece piece, std::byte* staging, const ChunkReport* all_reports,
                                   std::uint64_t round) {
  const TraceRange trace("keep a checkpoint's chunks");
  Buffer& buffer = buffers_[piece.buffer];
  if (piece.is_parity) {
    const std::uint64_t chunk = buffer.first_parity_chunk + (piece.part.offset / kChunkBytes);
    store(piece, buffer.parity.note(piece.part, all_reports + chunk, round), staging);
    return 0;
  }
  const ArrayRecord& array = buffer.array;
  const auto copy_at = [&](std::uint64_t offset) {
    return staging != nullptr ? staging + (offset - piece.part.offset)
                              : &buffer.mapping->bytes()[offset];
  };
  std::vector<Extent> changed;
  std::vector<Extent> unchanged;
  std::vector<Extent> mended;
  const auto verify_unchanged = [&] {
    for (const Extent damaged : find_damaged(buffer, unchanged)) mended.push_back(damaged);
    unchanged.clear();
  };
  bool skipped = false;
  for (std::uint64_t at = piece.part.offset; at < piece.part.end(); at += kChunkBytes) {
    const std::uint64_t chunk = buffer.first_chunk + (at / kChunkBytes);
    if (at % kVerifiedBytes == 0) verify_unchanged();
    const ChunkReport& report = all_reports[chunk];
    if (report.round != round) {
      skipped = true;
      continue;
    }
    const Extent blocks = array.all_blocks().overlap({at, kChunkBytes});
    const bool is_there = digests_id_ != 0 && digests_[chunk] == report.digest;
    add_run(is_there ? unchanged : changed, blocks);
    digests_[chunk] = report.digest;
    std::copy_n(report.sums.begin(), blocks.bytes / kBlockBytes, &buffer.sums[at / kBlockBytes]);
    // The checksum of an array's last block leaves its padding out.
    if (blocks.end() > array.bytes) {
      buffer.sums.back() = crc32c({copy_at(blocks.end() - kBlockBytes), array.bytes % kBlockBytes});
    }
  }
  verify_unchanged();
  changed.insert(changed.end(), mended.begin(), mended.end());
  if (skipped) skipped_ = true;
  store(piece, changed, staging);
  return total_bytes(changed);
}

ArrayRecord CheckpointSlot::write_digests() const {
  const std::uint64_t count = digests_.size() + 1;
  DraftArray draft(store_, "digests",
                   {.dtype = Dtype::uint64,
                    .shape = {count, 2},
                    .has_parity = store_->gives_parity(),
                    .bytes = count * sizeof(Digest)});
  draft.write(0, std::as_bytes(std::span<const Digest>(std::array{Digest{seed_, 0}})));
  draft.write(sizeof(Digest), std::as_bytes(std::span(digests_)));
  return draft.seal();
}

// The arrays have new ids, which seed their tables, so every page is written.
SaveRecords CheckpointSlot::finish(Workers& workers, const std::function<void()>& await_parity) {
  constexpr std::uint64_t kPagesPerStep = 128;
  std::vector<std::pair<const Buffer*, std::uint64_t>> steps;
  for (const Buffer& buffer : buffers_) {
    for (std::uint64_t page = 0; page * kSumsPerPage < buffer.sums.size(); page += kPagesPerStep) {
      steps.emplace_back(&buffer, page);
    }
  }
  const auto tables = workers.start_each(nullptr, steps.size(), [&](std::uint64_t index) {
    const auto [buffer, page] = steps[index];
    const auto rest = std::span(buffer->sums).subspan(page * kSumsPerPage);
    ChecksumTable(store_->medium_of(buffer->array), store_->uuid(), buffer->array)
        .write(rest.first(std::min(rest.size(), kPagesPerStep * kSumsPerPage)), page);
  });
  std::vector<std::pair<Buffer*, std::uint64_t>> stripes;
  for (Buffer& buffer : buffers_) {
    for (std::uint64_t stripe = 0; stripe < buffer.parity.stripes(); ++stripe)
      stripes.emplace_back(&buffer, stripe);
  }
  const auto parity = workers.start_each(nullptr, stripes.size(), [&](std::uint64_t index) {
    const auto [buffer, stripe] = stripes[index];
    buffer->parity.expect(stripe, buffer->sums);
  });
  ArrayRecord digests = write_digests();
  digests_id_ = digests.id;
  SaveRecords records{.digests = std::move(digests)};
  tables->wait();
  parity->wait();
  await_parity();
  for (Buffer& buffer : buffers_) {
    buffer.parity.settle(*store_, buffer.array);
    records.arrays.emplace(buffer.member, buffer.array);
    buffer.array.reservations.clear();
  }
  return records;
}

void CheckpointSlot::grant_trust() {
  own_trust_ = skipped_ ? trusted_since_ : start_;
  if (own_trust_) store_->trust().grant(digests_id_, *own_trust_);
}

}  // namespace pmgpu::detail
