#include "access/maps/paged_array.hpp"

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kSetBytes = paging::kWays * paging::kPageBytes;
constexpr std::uint64_t kLargestCache = paging::kMostFrames * paging::kPageBytes;

/// Each thread keeps 32 reads in flight. Their queues take an eighth of the budget at most.
unsigned paging_queues(const Budget& host, std::uint64_t sets) {
  const std::uint64_t affordable = host.left() / 8 / sizeof(ring::HostQueue);
  const std::uint64_t wanted = std::clamp(thread_count() / 2, 4U, 16U);
  return static_cast<unsigned>(std::max<std::uint64_t>(1, std::min({wanted, affordable, sets})));
}

}  // namespace

PagedArray::PagedArray(std::shared_ptr<Processor> processor, const ElementType& type,
                       const Array& array, std::uint64_t cache_bytes)
    : processor_(std::move(processor)) {
  const TraceRange trace("page an array");
  const ReadHold hold = hold_for_reading(array);
  array_ = version_for(*processor_, array, Use::paging);
  // Nothing would tell a kernel that the move has gone on.
  if (array_->record().slide) array_->require_changeable(Verify::no);
  source_.size = element_range(name(), array_->record(), type, 0, std::nullopt).bytes / type.bytes;
  if (cache_bytes != 0 && (cache_bytes < kSetBytes || cache_bytes > kLargestCache)) {
    fail(Errc::invalid_argument, "the page cache of array {} takes {} to {}, not {}", quote(name()),
         format_size(kSetBytes), format_size(kLargestCache), format_size(cache_bytes));
  }
  if (array_->record().bytes > paging::kLargestArray) {
    fail(Errc::invalid_argument, "array {} is larger than the {} that can be paged", quote(name()),
         format_size(paging::kLargestArray));
  }
  const auto [use, edit] = array_->use_for_map();
  if (edit) {
    fail(Errc::busy, "array {} has an open edit, and can be paged once that closes", quote(name()));
  }
  use_ = use;
  array_->reading({}, processor_->options().verify, [] {});
  path_ = choose_path(*processor_, request_to_read({array_}, Use::paging), [&](Path path) {
    path == Path::staged ? open_frames(cache_bytes) : open_map(path);
  });
}

// Detaching waits for kernels that still run, which may need the ring.
PagedArray::~PagedArray() {
  map_.reset();
  frames_.reset();
}

void PagedArray::open_map(Path path) {
  service_ = std::make_shared<PagingService>(processor_, array_, size(), 1, nullptr);
  try {
    ring_ = std::make_unique<KernelRing>(*processor_, service_, Pollers::none);
    map_ = std::make_unique<ReadMap>(*processor_, array_, Extent{0, array_->record().bytes}, path);
  } catch (...) {
    ring_.reset();  // the next path needs the budget
    service_.reset();
    throw;
  }
  source_.link = ring_->link();
  source_.memory = map_->data();
}

void PagedArray::open_frames(std::uint64_t cache_bytes) {
  const Budget& host = processor_->host_budget();
  const std::uint64_t wanted = cache_bytes != 0 ? cache_bytes : std::min(host.left() / 2, 4_GiB);
  const std::uint64_t sets = std::max<std::uint64_t>(
      1, std::min(wanted / kSetBytes, ceil_div(array_->record().bytes, kSetBytes)));

  // A thread that is stuck in a read keeps the frames, and so their charge.
  const auto memory = processor_->allocate_to_pin(sets * kSetBytes, "its page cache");
  frames_ = processor_->attach(memory);
  sets_ = processor_->allocate(sets * sizeof(paging::Set), "the index of its page cache");
  processor_->fill(sets_.get(), 0, sets * sizeof(paging::Set));
  const unsigned queues = paging_queues(host, sets);
  service_ = std::make_shared<PagingService>(processor_, array_->caching_checksums(host), size(),
                                             queues, memory);
  ring_ = std::make_unique<KernelRing>(*processor_, service_,
                                       Pollers::threads);  // it waits for the fill
  source_.link = ring_->link();
  source_.memory = frames_.get();
  source_.sets = reinterpret_cast<paging::Set*>(sets_.get());
  source_.set_count = static_cast<std::uint32_t>(sets);
}

void PagedArray::launch(const std::function<void(const paging::Source&)>& give_work,
                        const std::function<Fence()>& mark) {
  service_->require_sound();
  ring_->launch([&] { give_work(source_); }, mark);
}

void PagedArray::settle(const std::function<void()>& wait_for_work) const {
  ring_->settle(wait_for_work);
}

}  // namespace pmgpu::detail
