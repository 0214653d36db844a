#include "access/transfer/array_writer.hpp"

#include <algorithm>

#include "access/paths/p2p.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {
namespace {

/// The start of `rest`: whole blocks, or else what lies in one block.
Extent next_step(Extent rest, std::uint64_t most) {
  const std::uint64_t to_boundary = round_up(rest.offset, kBlockBytes) - rest.offset;
  if (to_boundary > 0) return {rest.offset, std::min(rest.bytes, to_boundary)};
  if (rest.bytes < kBlockBytes) return rest;
  return {rest.offset, std::min(most, round_down(rest.bytes, kBlockBytes))};
}

/// Starts to fill the buffer from `offset` on.
void start_gathering(StagingBuffer& staging, std::uint64_t offset,
                     std::span<const SourcePiece> source) {
  std::vector<Copy> copies;
  for (const auto& [at, bytes, is_on_host] : source) {
    if (!is_on_host) {
      copies.push_back({bytes.data(), staging.buffer() + offset + at, bytes.size()});
    } else if (staging.on_host() != nullptr) {
      std::ranges::copy(bytes, staging.on_host() + offset + at);
    } else {
      staging.copier().upload(bytes, staging.buffer() + offset + at);
    }
  }
  for (std::size_t at = 0; at < copies.size(); at += Copier::kMostCopies) {
    staging.copier().start_copy(
        std::span(copies).subspan(at, std::min(Copier::kMostCopies, copies.size() - at)));
  }
}

}  // namespace

ArrayWriter::ArrayWriter(std::shared_ptr<Processor> processor, std::shared_ptr<DraftArray> array,
                         Extent part, Path path)
    : processor_(std::move(processor)), array_(std::move(array)), path_(path) {
  if (path == Path::mapped) {
    map_ = std::make_unique<WriteMap>(processor_, array_, path);
    return;
  }
  claim_ = std::make_unique<DraftArray::Claim>(array_, part);
  if (path == Path::p2p) prove_p2p(*processor_, array_->medium(), claim_->scratch_block());
  pool_ = &processor_->buffer_pool({path, Mode::write});
}

void ArrayWriter::begin() {
  if (claim_) claim_->begin_writing();
}

std::unique_ptr<Workers::Job> ArrayWriter::start(Extent piece, const std::byte* source,
                                                 Fence source_ready) {
  const auto locate = [=](Extent part) {
    return std::vector<SourcePiece>{{0, {source + (part.offset - piece.offset), part.bytes}}};
  };
  return start(piece, locate, std::move(source_ready));
}

std::unique_ptr<Workers::Job> ArrayWriter::start(Extent piece, const Locate& locate,
                                                 Fence source_ready) {
  Fence after =
      naming_failure(array_->name(), array_->record(), piece.offset, std::move(source_ready));
  if (map_) {
    return processor_->workers().start_one(std::move(after), [=, this] {
      naming_place(array_->name(), array_->record(), piece.offset,
                   [&] { write_into_map(piece, locate(piece)); });
    });
  }
  return pool_->start(std::move(after), [=, this, rest = piece]() mutable -> BufferPool::Step {
    if (rest.bytes == 0) return nullptr;
    const Extent step = next_step(rest, step_bytes(piece.bytes, pool_->buffer_bytes()));
    rest = {step.end(), rest.bytes - step.bytes};
    return [this, step, locate](StagingBuffer& staging) {
      naming_place(array_->name(), array_->record(), step.offset, [&] {
        step.bytes < kBlockBytes ? write_fragment(staging, step, locate(step))
                                 : write_blocks(staging, step, locate);
      });
    };
  });
}

void ArrayWriter::write_blocks(StagingBuffer& staging, Extent blocks, const Locate& locate) const {
  const TraceRange trace(path_ == Path::p2p ? "write by p2p" : "write staged");
  if (staging.on_host() != nullptr && !array_->medium().is_on_disk())
    return write_to_memory(staging, blocks, locate);
  start_gathering(staging, 0, locate(blocks));
  staging.copier().finish_copy();
  std::vector<std::uint32_t> sums(blocks.bytes / kBlockBytes);
  const Extent on_medium = array_->record().on_medium(blocks);
  processor_->counters().add(path_, Mode::write, blocks.bytes,
                             staging.store(array_->medium(), on_medium, sums));
  ParityBuilder& parity = claim_->record(blocks.offset, sums);
  if (staging.on_host() != nullptr)
    return parity.add(blocks.offset, {staging.on_host(), blocks.bytes});
  std::vector<std::byte> row;
  parity.add_folded(blocks, [&](Extent part) -> std::span<const std::byte> {
    row.resize(std::min(part.bytes, ParityLayout::kWidth * kBlockBytes));
    staging.copier().fold({staging.buffer() + (part.offset - blocks.offset), part.bytes}, row);
    return row;
  });
}

// The CPU takes longer than the link here, so it stores each piece while the next arrives.
void ArrayWriter::write_to_memory(StagingBuffer& staging, Extent blocks,
                                  const Locate& locate) const {
  constexpr std::uint64_t kArrivingBytes = 2_MiB;
  const auto piece_at = [&](std::uint64_t at) {
    return Extent{blocks.offset + at, std::min(kArrivingBytes, blocks.bytes - at)};
  };
  start_gathering(staging, 0, locate(piece_at(0)));
  for (std::uint64_t at = 0; at < blocks.bytes; at += kArrivingBytes) {
    staging.copier().finish_copy();
    if (const std::uint64_t next = at + kArrivingBytes; next < blocks.bytes)
      start_gathering(staging, next, locate(piece_at(next)));
    claim_->write(blocks.offset + at, {staging.on_host() + at, piece_at(at).bytes});
  }
  processor_->counters().add(path_, Mode::write, blocks.bytes, {.requests = 1});
}

// It is merged with the rest of its block on the host, whatever the path.
void ArrayWriter::write_fragment(StagingBuffer& staging, Extent fragment,
                                 std::span<const SourcePiece> source) const {
  Page page;
  const auto bytes = std::span(page).first(fragment.bytes);
  for (const SourcePiece& piece : source) {
    const auto target = bytes.subspan(piece.at, piece.bytes.size());
    piece.is_on_host ? void(std::ranges::copy(piece.bytes, target.begin()))
                     : staging.copier().download(piece.bytes.data(), target);
  }
  claim_->write(fragment.offset, bytes);
  processor_->counters().add(Path::staged, Mode::write, fragment.bytes, {.requests = 1});
}

void ArrayWriter::write_into_map(Extent piece, std::span<const SourcePiece> source) const {
  const auto copier = processor_->make_copier();
  for (const auto& [at, bytes, is_on_host] : source) {
    std::byte* const target = map_->data() + piece.offset + at;
    is_on_host ? copier->upload(bytes, target)
               : copier->copy_with_map({bytes.data(), target, bytes.size()}, piece.offset + at);
  }
}

void ArrayWriter::close() { map_ ? map_->close() : claim_->close(); }

}  // namespace pmgpu::detail
