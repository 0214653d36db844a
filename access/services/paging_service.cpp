#include "access/services/paging_service.hpp"

#include <algorithm>

#include <pmgpu/detail/page_frames.hpp>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

static_assert(paging::kPageBytes == kBlockBytes, "a page is verified by its block's checksum");

PagingService::PagingService(std::shared_ptr<Processor> processor,
                             std::shared_ptr<const StoredArray> array, std::uint64_t elements,
                             unsigned queues, std::shared_ptr<Mapping> frames)
    : RingService(*processor, {"page array " + quote(array->name()), "pmgpu-paging", queues}),
      processor_(std::move(processor)),
      array_(std::move(array)),
      elements_(elements),
      frames_(std::move(frames)) {}

void PagingService::require_sound() const {
  static_cast<void>(array_->medium());  // it throws in a forked child
  hear_complaint();
  if (failed_ && failure_) throw Error(*failure_);
}

void PagingService::fail_for_good(const Error& cause) const noexcept {
  std::call_once(failing_, [&] { failure_ = cause; });
  failed_ = true;
}

Error PagingService::explain(ring::Complaint complaint, std::uint64_t subject) const {
  if (complaint == ring::Complaint::stalled) {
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
  const ArrayRecord& record = array_->record();
  std::vector<IoPiece> pages;
  while (pages.size() < most_pages) {
    const auto slot = request(queue, first + pages.size());
    if (!slot) break;
    const std::uint64_t page = slot->request() / paging::kMostFrames;
    const std::uint64_t frame = slot->request() % paging::kMostFrames;
    if (page >= record.blocks() || frame >= frames_->bytes().size() / kBlockBytes) {
      fail(Errc::invalid_argument, "a kernel has overwritten the paging ring of array {}",
           quote(array_->name()));
    }
    pages.push_back({record.data_offset + (page * kBlockBytes),
                     frames_->bytes().subspan(frame * kBlockBytes, kBlockBytes)});
  }
  if (pages.empty()) return 0;
  naming_place(array_->name(), record, pages.front().offset - record.data_offset, [&] {
    processor_->counters().add(Path::staged, Mode::read, pages.size() * kBlockBytes,
                               array_->medium().read_bulk(pages));
  });
  if (processor_->options().verify == Verify::yes) {
    for (const IoPiece& page : pages) verify(page);
  }
  return pages.size();
}

void PagingService::verify(const IoPiece& page) const {
  const Extent block =
      array_->blocks_around({page.offset - array_->record().data_offset, kBlockBytes});
  const std::uint32_t sum = crc32c(page.memory.first(block.bytes));
  array_->verify(block, {&sum, 1});
}

}  // namespace pmgpu::detail
