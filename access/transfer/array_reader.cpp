#include "access/transfer/array_reader.hpp"

#include <algorithm>
#include <deque>

#include "access/maps/array_map.hpp"
#include "access/paths/p2p.hpp"
#include "base/error.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::size_t kMostRuns = 128;

void start_copying(Copier& copier, const std::byte* buffer, const ReadBatch& batch) {
  std::vector<Copy> copies;
  copies.reserve(batch.deliveries.size());
  for (const auto& [part, target] : batch.deliveries) {
    copies.push_back({buffer + part.offset, target, part.bytes});
  }
  for (std::size_t at = 0; at < copies.size(); at += Copier::kMostCopies) {
    copier.start_copy(
        std::span(copies).subspan(at, std::min(Copier::kMostCopies, copies.size() - at)));
  }
}

void naming_batch(const StoredArray& array, const ReadBatch& batch, const auto& call) {
  naming_place(array.name(), array.record(), batch.runs.front().offset, call);
}

void expect_to_verify(const Processor& processor, const StoredArray& array,
                      const std::vector<Delivery>& wanted) {
  if (processor.options().verify == Verify::no) return;
  for (const Delivery& each : wanted) array.expect_to_verify(each.part);
}

ReadPlan plan_steps(std::vector<Delivery> wanted, std::uint64_t buffer_bytes) {
  std::uint64_t total = 0;
  for (const Delivery& each : wanted) total += each.part.bytes;
  return {std::move(wanted), {step_bytes(total, buffer_bytes), kMostRuns, Copier::kMostCopies}};
}

/// Drives that share its reads, and that cuFile cannot reach, are left out.
std::shared_ptr<const StoredArray> proven_for_p2p(Processor& gpu,
                                                  const std::shared_ptr<const StoredArray>& array) {
  prove_p2p(gpu, array->medium());
  const DeviceSet& devices = array->store()->devices();
  DeviceMask proven = array->devices();
  for (const unsigned device : proven - DeviceMask::of(array->record().device())) {
    try {
      if (devices.own(device).kind() == MediumKind::file) {
        prove_p2p(gpu, devices.medium(device));
        continue;
      }
    } catch (const Error& error) {
      if (error.code() != Errc::path_unavailable) throw;
    }
    proven -= DeviceMask::of(device);
  }
  return proven == array->devices()
             ? array
             : std::make_shared<const StoredArray>(array->preferring(proven));
}

void stage(Processor& processor, const StoredArray& array, const ReadBatch& batch) {
  const TraceRange trace("stage blocks");
  std::vector<IoPiece> pieces;
  std::uint64_t at = 0;
  auto delivery = batch.deliveries.begin();
  for (const Extent run : batch.runs) {
    while (delivery->part.offset < at) ++delivery;
    pieces.push_back({run.offset, {delivery->target, run.bytes}});
    at += run.bytes;
  }
  array.reading(batch.runs, processor.options().verify, [&] {
    const IoTally tally = array.read_blocks(std::move(pieces), processor.options().verify);
    processor.counters().add(Path::staged, Mode::read, batch.bytes, tally);
  });
}

}  // namespace

ArrayReader::ArrayReader(Processor& processor, const std::shared_ptr<const StoredArray>& array,
                         Path path)
    : processor_(processor), array_(array), path_(path) {
  if (path != Path::staged) array->require_in_place();
  if (path == Path::p2p) array_ = proven_for_p2p(processor, array);
  // A small array lies within a block, which takes the host to cut out.
  if (path == Path::p2p && array->record().is_small()) path_ = Path::staged;
  if (path == Path::p2p || path == Path::staged) {
    // The CPU has no link to keep busy, and so needs only one kind of pool.
    const bool is_quick = processor.is_gpu() && !array->medium().is_on_disk();
    pool_ = &processor.buffer_pool({path_, Mode::read, is_quick ? Feed::memory : Feed::disk});
  }
}

std::unique_ptr<Workers::Job> ArrayReader::start(std::vector<Delivery> wanted,
                                                 Fence targets_free) const {
  Fence after = naming_failure(array_->name(), array_->record(),
                               wanted.empty() ? 0 : wanted[0].part.offset, std::move(targets_free));
  if (pool_ == nullptr) {
    expect_to_verify(processor_, *array_, wanted);
    // Every worker may hold such a map at once.
    const std::uint64_t bytes = std::clamp(
        round_down(processor_.host_budget().limit() / 32, kBlockBytes), kBlockBytes, 1_GiB);
    const auto plan = std::make_shared<ReadPlan>(std::move(wanted),
                                                 ReadPlan::Limits{bytes, 1, Copier::kMostCopies});
    return processor_.workers().start_one(std::move(after),
                                          [this, plan] { deliver_from_maps(*plan); });
  }
  std::vector<Wanted> all;
  all.push_back({this, std::move(wanted)});
  return start_together(std::move(all), std::move(after));
}

std::unique_ptr<Workers::Job> ArrayReader::start_together(std::vector<Wanted> all, Fence after) {
  BufferPool& pool = *all.front().reader->pool_;
  std::deque<std::pair<const ArrayReader*, ReadPlan>> plans;
  for (auto& [reader, wanted] : all) {
    expect_to_verify(reader->processor_, *reader->array_, wanted);
    plans.emplace_back(reader, plan_steps(std::move(wanted), pool.buffer_bytes()));
  }
  return pool.start(std::move(after), [plans = std::move(plans)]() mutable -> BufferPool::Step {
    for (; !plans.empty(); plans.pop_front()) {
      auto batch = plans.front().second.next();
      if (!batch) continue;
      return [reader = plans.front().first, batch = std::move(*batch)](StagingBuffer& staging) {
        naming_batch(*reader->array_, batch, [&] { reader->deliver(staging, batch); });
      };
    }
    return nullptr;
  });
}

void ArrayReader::deliver(StagingBuffer& staging, const ReadBatch& batch) const {
  const TraceRange trace(path_ == Path::p2p ? "read by p2p" : "read staged");
  std::exception_ptr failure;
  array_->load(
      batch.runs, processor_.options().verify,
      [&](Medium& medium, std::span<const Extent> extents, std::span<std::uint32_t> sums) {
        try {
          processor_.counters().add(path_, Mode::read, batch.bytes,
                                    staging.load(medium, extents, sums));
        } catch (const Error&) {
          failure = std::current_exception();
          throw;
        }
      },
      [&](std::uint64_t at, auto target) {
        staging.copier().download(staging.buffer() + at, target);
      },
      [&](std::uint64_t at, auto source) {
        // A read that was given up could still land in the buffer.
        if (failure && staging.is_spoilt()) std::rethrow_exception(failure);
        staging.copier().upload(source, staging.buffer() + at);
      });
  start_copying(staging.copier(), staging.buffer(), batch);
}

void ArrayReader::deliver_from_maps(ReadPlan& plan) const {
  std::unique_ptr<Copier> copier;
  while (const auto batch = plan.next()) {
    naming_batch(*array_, *batch, [&] {
      if (!copier) copier = processor_.make_copier();
      const ReadMap map(processor_, array_, array_->blocks_around(batch->runs.front()), path_);
      start_copying(*copier, map.data(), *batch);
      copier->finish_copy();
    });
  }
}

std::unique_ptr<Workers::Job> start_staging(Processor& processor, const StoredArray& array,
                                            std::vector<Delivery> wanted, Fence memory_free) {
  expect_to_verify(processor, array, wanted);
  ReadPlan plan = plan_steps(std::move(wanted), kLargestStagingBuffer);
  return processor.workers().start(
      std::move(memory_free),
      [&processor, &array, plan = std::move(plan)]() mutable -> Workers::Step {
        auto batch = plan.next();
        if (!batch) return nullptr;
        return [&processor, &array, batch = std::move(*batch)](unsigned) {
          naming_batch(array, batch, [&] { stage(processor, array, batch); });
        };
      });
}

}  // namespace pmgpu::detail
