#include "access/rows/row_source.hpp"

#include <algorithm>

#include "access/maps/attaching.hpp"
#include "access/processor/arena.hpp"
#include "access/transfer/array_reader.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

/// The medium is registered whole. A block is verified when a gather first touches it, unless the
/// host has come to it before: it works through a large array while the driver registers that, and
/// then whenever a gather has had to verify.
class MappedRows final : public RowSource {
 public:
  MappedRows(Processor& processor, RowKernels& kernels, std::shared_ptr<const StoredArray> array,
             std::uint64_t row_bytes)
      : processor_(processor),
        kernels_(kernels),
        array_(std::move(array)),
        row_bytes_(row_bytes),
        blocks_(array_->record().blocks()),
        sums_at_once_(std::min(blocks_, std::clamp<std::uint64_t>(
                                            processor.host_budget().left() / 256, 256, 1U << 18U))),
        mapping_(array_->map({0, array_->record().bytes})),
        attached_(attach_verifying(processor, *array_, {0, array_->record().bytes}, mapping_,
                                   Holder::reader)) {
    if (processor.options().verify == Verify::no) return;
    constexpr std::string_view kPurpose = "verifying the rows that are read";
    charge_ = processor.host_budget().charge(
        sums_at_once_ * (sizeof(std::uint64_t) + sizeof(std::uint32_t)), kPurpose);
    memory_.plan(seen_blocks_, ceil_div(blocks_, 32));
    memory_.plan(sums_, sums_at_once_);
    memory_.allocate(processor, kPurpose);
    clear_seen_blocks();
  }

  [[nodiscard]] std::uint64_t most_listed(std::uint64_t entries) const override {
    if (seen_blocks_ == nullptr) return 0;
    const std::uint64_t each = ceil_div(row_bytes_ - 1, kBlockBytes) + 1;
    return entries > blocks_ / each ? blocks_ : entries * each;
  }

  // A sort's launches take about as long as a MiB of scattered loads, of 128 bytes at least.
  [[nodiscard]] bool repays_sorting(std::uint64_t entries) const override {
    return entries > 1 && entries >= 1_MiB / std::max<std::uint64_t>(row_bytes_, 128);
  }

  void prepare(RowWork& work) const override {
    work.mapped = attached_.address.get();
    work.good_blocks = ceil_div(attached_.good_bytes, kBlockBytes);
    work.seen_blocks = seen_blocks_;
  }

  void fetch(const std::shared_ptr<const StoredArray>& array, const RowWork& work,
             const RowTally& tally) override {
    for (std::uint64_t at = 0; at < tally.listed_blocks; at += sums_at_once_) {
      verify(*array, {work.listed_blocks + at, std::min(sums_at_once_, tally.listed_blocks - at)});
    }
    if (tally.listed_blocks > 0) verify_ahead(*array, tally.listed_blocks);
    const std::uint64_t rows = work.indices.count - tally.from_cache - tally.repeated;
    processor_.counters().add(Path::mapped, Mode::read,
                              (rows * row_bytes_) + (tally.listed_blocks * kBlockBytes),
                              {.requests = 1});
  }

  void forget() override {
    attached_.good_bytes = 0;
    is_stuck_ = false;
    if (seen_blocks_ != nullptr) clear_seen_blocks();
  }

 private:
  void clear_seen_blocks() {
    processor_.fill(seen_blocks_, 0, ceil_div(blocks_, 32) * sizeof(std::uint32_t));
  }

  /// For about as long as the gather has just spent on verifying, so that a run of them soon has
  /// nothing left to verify, and none takes more than twice its time.
  void verify_ahead(const StoredArray& array, std::uint64_t listed_blocks) {
    const std::uint64_t bytes = array.record().bytes;
    if (!processor_.is_gpu() || bytes < kLeastOverlapped || is_stuck_) return;
    std::uint64_t& good_bytes = attached_.good_bytes;
    const Extent next{good_bytes,
                      std::min(bytes - good_bytes, 16_MiB + (listed_blocks * kBlockBytes))};
    good_bytes +=
        count_good_bytes(array, next, &mapping_->bytes()[good_bytes], [] { return false; });
    is_stuck_ = good_bytes < next.end();
  }

  void verify(const StoredArray& array, std::span<const std::uint64_t> listed) {
    kernels_.checksum(attached_.address.get(), listed, sums_);
    const auto blocks = fetch_all(processor_, listed.data(), listed.size());
    const auto sums = fetch_all(processor_, sums_, listed.size());
    parallel_for(blocks.size(), 4096, [&](std::uint64_t begin, std::uint64_t end) {
      for (std::uint64_t i = begin; i < end; ++i) {
        const Extent block{blocks[i] * kBlockBytes, kBlockBytes};
        array.verify(block, std::span(sums).subspan(i), [&](std::uint64_t at, auto target) {
          std::copy_n(&mapping_->bytes()[block.offset + at], target.size(), target.begin());
        });
      }
    });
  }

  Processor& processor_;
  RowKernels& kernels_;
  std::shared_ptr<const StoredArray> array_;  // keeps the space from being reused
  std::uint64_t row_bytes_;
  std::uint64_t blocks_;
  std::uint64_t sums_at_once_;
  std::shared_ptr<Mapping> mapping_;
  PartlyVerified attached_;
  bool is_stuck_ = false;  // the host has met damage
  Budget::Charge charge_;
  Arena memory_;
  std::uint32_t* seen_blocks_ = nullptr;
  std::uint32_t* sums_ = nullptr;
};

/// The host reads the blocks that hold the rows, through the processor's buffer pool.
class DeliveredRows final : public RowSource {
 public:
  DeliveredRows(Processor& processor, const std::shared_ptr<const StoredArray>& array, Path path)
      : processor_(processor), path_(path) {
    const ArrayReader proof(processor, array, path);
  }

  [[nodiscard]] std::uint64_t most_listed(std::uint64_t /*entries*/) const override { return 0; }
  [[nodiscard]] bool repays_sorting(std::uint64_t entries) const override { return entries > 1; }
  void prepare(RowWork& /*work*/) const override {}
  void forget() override {}

  void fetch(const std::shared_ptr<const StoredArray>& array, const RowWork& work,
             const RowTally& tally) override {
    const std::uint64_t entries = work.indices.count;
    if (tally.from_cache + tally.repeated == entries) return;
    constexpr std::uint64_t kEntryBytes =
        sizeof(std::uint64_t) + sizeof(std::uint32_t) + sizeof(Origin) + sizeof(Delivery);
    const Budget& host = processor_.host_budget();
    const std::uint64_t slice =
        std::min(entries, std::clamp<std::uint64_t>(host.left() / 2 / kEntryBytes, 256, 1U << 20U));
    const auto charge = host.charge(slice * kEntryBytes, "planning the reads of its rows");
    const ArrayReader reader(processor_, array, path_);
    for (std::uint64_t at = 0; at < entries; at += slice) {
      reader.start(deliveries(work, at, std::min(slice, entries - at)), nullptr)->wait();
    }
  }

 private:
  [[nodiscard]] std::vector<Delivery> deliveries(const RowWork& work, std::uint64_t first,
                                                 std::uint64_t count) const {
    const auto rows = fetch_all(processor_, work.rows + first, count);
    const auto places = fetch_all(processor_, work.places + first, count);
    const auto origins = fetch_all(processor_, work.origins + first, count);
    std::vector<Delivery> wanted;
    wanted.reserve(count);
    for (std::uint64_t i = 0; i < count; ++i) {
      if (origins[i].kind() != Origin::medium) continue;
      wanted.push_back(
          {{rows[i] * work.row_bytes, work.row_bytes}, work.buffer + (places[i] * work.row_bytes)});
    }
    return wanted;
  }

  Processor& processor_;
  Path path_;
};

}  // namespace

std::unique_ptr<RowSource> open_row_source(Processor& processor, RowKernels& kernels,
                                           const std::shared_ptr<const StoredArray>& array,
                                           std::uint64_t row_bytes, Path path) {
  if (path == Path::mapped) {
    return std::make_unique<MappedRows>(processor, kernels, array, row_bytes);
  }
  return std::make_unique<DeliveredRows>(processor, array, path);
}

}  // namespace pmgpu::detail
