#include "access/services/paging_service.hpp"

#include <algorithm>

#include <pmgpu/detail/page_frames.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

static_assert(paging::kPageBytes == kBlockBytes, "a page is verified by its block's checksum");

PagingService::PagingService(std::shared_ptr<Processor> processor,
                             std::shared_ptr<const StoredArray> array, std::uint64_t elements,
                             unsigned queues, std::shared_ptr<Mapping> frames)
    : RingService(*processor, {"page array " + quote(array->name()), "pmgpu-paging", queues},
                  std::make_shared<FailStop>()),
      processor_(std::move(processor)),
      array_(std::move(array)),
      elements_(elements),
      frames_(std::move(frames)) {}

Error PagingService::explain(ring::KernelFault fault, std::uint64_t subject) const {
  if (fault == ring::KernelFault::stalled) {
    return {Errc::timed_out,
            fmt::format("a kernel gave up waiting for a page of array {}: the medium has stalled, "
                        "or the kernel did not run on the stream that launch() was given",
                        quote(array_->name()))};
  }
  return {
      Errc::invalid_argument,
      fmt::format("array {} has {} elements, so element {}, which a kernel asked for, is out of "
                  "range",
                  quote(array_->name()), elements_, subject)};
}

std::uint64_t PagingService::answer(ring::HostQueue& queue, std::uint64_t first) {
  // Kernels see progress only between rounds, even where all queues share 150 reads a second.
  // A page may take a second read, for its checksum.
  const auto most_pages = std::clamp<std::uint64_t>(kernel_patience().count() / 256, 2, 128);
  std::vector<IoPiece> pages;
  while (pages.size() < most_pages) {
    const auto slot = request(queue, first + pages.size());
    if (!slot) break;
    const std::uint64_t page = slot->request() / paging::kMostFrames;
    const std::uint64_t frame = slot->request() % paging::kMostFrames;
    if (page >= array_->record().blocks() || frame >= frames_->bytes().size() / kBlockBytes) {
      fail(Errc::invalid_argument, "a kernel has overwritten the paging ring of array {}",
           quote(array_->name()));
    }
    pages.push_back(
        {page * kBlockBytes, frames_->bytes().subspan(frame * kBlockBytes, kBlockBytes)});
  }
  const std::uint64_t count = pages.size();
  if (count == 0) return 0;
  const IoTally tally = array_->read_blocks(std::move(pages), processor_->options().verify);
  processor_->counters().add(Path::staged, Mode::read, count * kBlockBytes, tally);
  return count;
}

}  // namespace pmgpu::detail
