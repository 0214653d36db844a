#include "base/os/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <new>

#include "base/error.hpp"
#include "base/os/numa.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

std::uint64_t page_size() { return static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE)); }

std::span<std::byte> map_anonymous_pages(std::uint64_t bytes) {
  const std::uint64_t length = round_up(bytes, page_size());
  void* base = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) throw std::bad_alloc();
  // Huge pages fault in and pin about twice as fast. A refusal costs only speed.
  madvise(base, length, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(base), length};
}

std::shared_ptr<Mapping> Mapping::anonymous(std::uint64_t bytes) {
  const std::span<std::byte> pages = map_anonymous_pages(bytes);
  return std::make_shared<Mapping>(pages.first(bytes), Mode::write,
                                   [=] { munmap(pages.data(), pages.size()); });
}

std::shared_ptr<Mapping> Mapping::scratch(std::uint64_t bytes) {
  constexpr std::uint64_t kKeptBytes = 8_MiB;
  thread_local std::shared_ptr<Mapping> kept;
  if (bytes > kKeptBytes || kept.use_count() > 1) return anonymous(bytes);
  if (!kept) kept = anonymous(kKeptBytes);
  return kept;
}

std::shared_ptr<Mapping> Mapping::for_device(std::uint64_t bytes, int numa_node) {
  const std::span<std::byte> pages = map_anonymous_pages(bytes);
  madvise(pages.data(), pages.size(), MADV_DONTFORK);
  prefer_node(pages, numa_node);
  return std::make_shared<Mapping>(pages.first(bytes), Mode::write, [pages, process = getpid()] {
    // In a child, something else may be there by now.
    if (getpid() == process) munmap(pages.data(), pages.size());
  });
}

std::shared_ptr<Mapping> Mapping::of_file(const File& file, Extent extent, Mode mode,
                                          std::uint64_t alignment) {
  const Extent wide = extent.widened(alignment);
  const int protection = mode == Mode::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* base = mmap(nullptr, wide.bytes, protection, MAP_SHARED, file.descriptor(),
                    static_cast<off_t>(wide.offset));
  if (base == MAP_FAILED) fail_system(errno, "map", file.name());
  std::byte* first = static_cast<std::byte*>(base) + (extent.offset - wide.offset);
  return std::make_shared<Mapping>(std::span(first, extent.bytes), mode, [=] {
    depopulate_pages({static_cast<std::byte*>(base), wide.bytes});
    munmap(base, wide.bytes);
  });
}

std::span<std::byte> Mapping::pages() const { return pages_around(bytes_); }

bool Mapping::populate() const { return populate_pages(pages(), mode_); }

std::shared_ptr<Mapping> Mapping::writable_twin() {
  const std::scoped_lock guard(mutex_);
  auto twin = twin_.lock();
  if (!twin && make_twin_) twin_ = twin = make_twin_();
  return twin;
}

std::span<std::byte> pages_around(std::span<std::byte> bytes) {
  const std::uint64_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_size();
  return {bytes.data() - lead, round_up(lead + bytes.size(), page_size())};
}

bool populate_pages(std::span<std::byte> pages, Mode mode) {
  const int advice = mode == Mode::write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  std::atomic<bool> readable{true};
  const std::uint64_t grain = pages.size() < 256_MiB ? 4_MiB : 16_MiB;
  parallel_for(pages.size(), grain, [&](std::uint64_t begin, std::uint64_t end) {
    // Other failures, such as a kernel before 5.14, leave the pages to be faulted in on use.
    if (madvise(&pages[begin], end - begin, advice) != 0 &&
        (errno == EFAULT || errno == EHWPOISON)) {
      readable = false;
    }
  });
  return readable;
}

void depopulate_pages(std::span<std::byte> pages) noexcept {
  if (pages.size() < 256_MiB) return;
  // Otherwise Linux marks each page as used, under one lock.
  madvise(pages.data(), pages.size(), MADV_SEQUENTIAL);
  const Interruptible paused(nullptr);
  try {
    parallel_for(pages.size(), round_up(pages.size() / 256, 16_MiB),
                 [&](std::uint64_t begin, std::uint64_t end) {
                   madvise(&pages[begin], end - begin, MADV_DONTNEED);
                 });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): munmap does the rest
  }
}

}  // namespace pmgpu::detail
