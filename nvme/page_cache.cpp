#include "nvme/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>

#include <pmgpu/error.hpp>

namespace pmgpu::detail {
namespace {

bool all_resident(std::span<std::byte> pages) {
  std::array<unsigned char, 256> states{};
  for (std::uint64_t at = 0; at < pages.size(); at += states.size() * page_size()) {
    const std::uint64_t count = std::min(states.size(), (pages.size() - at) / page_size());
    if (mincore(&pages[at], count * page_size(), states.data()) != 0 ||
        std::any_of(states.begin(), states.begin() + static_cast<std::ptrdiff_t>(count),
                    [](unsigned char state) { return (state & 1U) == 0; })) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::shared_ptr<Mapping> PageCache::view_through(std::uint64_t end) {
  const std::scoped_lock guard(mutex_);
  if (hidden_ || (view_ && view_->bytes().size() >= end)) return view_;
  view_.reset();
  try {
    // A kernel that hides the truth calls every page resident, even one far past the end.
    const Extent past_the_end{kLargestSize, page_size()};
    hidden_ = all_resident(Mapping::of_file(file_, past_the_end, Mode::read, page_size())->bytes());
    if (!hidden_)
      view_ = Mapping::of_file(file_, {0, round_up(end, 1_GiB)}, Mode::read, page_size());
  } catch (const Error&) {
    hidden_ = true;
  }
  return view_;
}

void PageCache::fetch(Extent extent) const {
  constexpr std::uint64_t kPerCall = 1_MiB;  // the kernel cuts a longer one short
  for (std::uint64_t at = extent.offset; at < extent.end(); at += kPerCall) {
    posix_fadvise(file_.descriptor(), static_cast<off_t>(at),
                  static_cast<off_t>(std::min(kPerCall, extent.end() - at)), POSIX_FADV_WILLNEED);
  }
}

void PageCache::drop(Extent extent) const {
  // The kernel keeps a folio that reaches past either end.
  const Extent folios = extent.widened(2_MiB);
  posix_fadvise(file_.descriptor(), static_cast<off_t>(folios.offset),
                static_cast<off_t>(folios.bytes), POSIX_FADV_DONTNEED);
}

std::vector<Extent> PageCache::may_hold(Extent extent) {
  const Extent pages = extent.widened(page_size());
  const auto view = view_through(pages.end());
  if (!view) return {extent};
  std::vector<Extent> runs;
  std::array<unsigned char, 4096> states{};
  for (std::uint64_t at = pages.offset; at < pages.end(); at += states.size() * page_size()) {
    const std::uint64_t count = std::min(states.size(), (pages.end() - at) / page_size());
    if (mincore(&view->bytes()[at], count * page_size(), states.data()) != 0) return {extent};
    for (std::uint64_t i = 0; i < count; ++i) {
      if ((states[i] & 1U) != 0)
        add_run(runs, extent.overlap({at + (i * page_size()), page_size()}));
    }
  }
  return runs;
}

bool PageCache::holds(Extent extent) {
  const Extent pages = extent.widened(page_size());
  const auto view = view_through(pages.end());
  return view && all_resident(view->bytes().subspan(pages.offset, pages.bytes));
}

}  // namespace pmgpu::detail
