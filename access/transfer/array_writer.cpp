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
  Fence after =
      naming_failure(array_->name(), array_->record(), piece.offset, std::move(source_ready));
  if (map_) {
    return processor_->workers().start_one(std::move(after), [=, this] {
      naming_place(array_->name(), array_->record(), piece.offset,
                   [&] { write_into_map(piece, source); });
    });
  }
  return pool_->start(std::move(after), [=, this, rest = piece]() mutable -> BufferPool::Step {
    if (rest.bytes == 0) return nullptr;
    const Extent step = next_step(rest, step_bytes(piece.bytes, pool_->buffer_bytes()));
    rest = {step.end(), rest.bytes - step.bytes};
    return [this, step, from = source + (step.offset - piece.offset)](StagingBuffer& staging) {
      naming_place(array_->name(), array_->record(), step.offset, [&] {
        step.bytes < kBlockBytes ? write_fragment(staging, step, from)
                                 : write_blocks(staging, step, from);
      });
    };
  });
}

void ArrayWriter::write_blocks(StagingBuffer& staging, Extent blocks,
                               const std::byte* source) const {
  const TraceRange trace(path_ == Path::p2p ? "write by p2p" : "write staged");
  const Copy copy{source, staging.buffer(), blocks.bytes};
  staging.copier().copy({&copy, 1});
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

// It is merged with the rest of its block on the host, whatever the path.
void ArrayWriter::write_fragment(StagingBuffer& staging, Extent fragment,
                                 const std::byte* source) const {
  Page page;
  const auto bytes = std::span(page).first(fragment.bytes);
  staging.copier().download(source, bytes);
  claim_->write(fragment.offset, bytes);
  processor_->counters().add(Path::staged, Mode::write, fragment.bytes, {.requests = 1});
}

void ArrayWriter::write_into_map(Extent piece, const std::byte* source) const {
  processor_->make_copier()->copy_with_map({source, map_->data() + piece.offset, piece.bytes},
                                           piece.offset);
}

void ArrayWriter::close() { map_ ? map_->close() : claim_->close(); }

}  // namespace pmgpu::detail
