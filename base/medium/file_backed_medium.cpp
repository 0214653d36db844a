#include "base/medium/file_backed_medium.hpp"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

void FileBackedMedium::resize(std::uint64_t size) {
  const std::uint64_t old_size = file_.size();
  if (size <= old_size) {
    file_.truncate(size);
    return;
  }
  // Asking first spares other programs a disk that fills up before the request fails.
  if (const auto room = file_.free_space(); room && *room < size - old_size) {
    fail(Errc::no_space,
         "no space left for {}: it must grow by {}, and its file system has {} free; make room "
         "there or remove objects from the namespace",
         quote(name()), format_size(size - old_size), format_size(*room));
  }
  try {
    file_.allocate({old_size, size - old_size});
  } catch (const Error&) {
    file_.truncate(old_size);
    throw;
  }
}

void FileBackedMedium::start_with(std::uint64_t offset, std::span<const std::byte> page) {
  // hugetlbfs takes no write().
  if (size_unit() > FileBackedMedium::size_unit()) return Medium::start_with(offset, page);
  file_.write(offset, page);
  file_.allocate({0, offset});
}

bool FileBackedMedium::remap(const Mapping& mapping, Extent extent, int protection,
                             int flags) const {
  const Extent wide = extent.widened(map_alignment());
  std::byte* const base = mapping.bytes().data() - (extent.offset - wide.offset);
  return mmap(base, wide.bytes, protection, flags | MAP_FIXED, file_.descriptor(),
              static_cast<off_t>(wide.offset)) != MAP_FAILED;
}

std::shared_ptr<Mapping> FileBackedMedium::map_around(Extent extent,
                                                      const std::vector<Extent>& parts,
                                                      OnStore on_store, const FillPart& fill) {
  // Each part splits the mapping, and Linux gives a process some 65,000 pieces.
  constexpr std::uint64_t kMostParts = 4096;
  const std::uint64_t least_gap = parts.size() > kMostParts ? extent.bytes / kMostParts : 0;
  std::vector<Extent> holes;
  for (const Extent part : parts) {
    const Extent hole = part.widened(map_alignment());
    const bool is_near = !holes.empty() && hole.offset <= holes.back().end() + least_gap;
    add_run(holes, is_near ? hull_of(holes.back(), hole) : hole);
  }
  auto mapping = Mapping::of_file(file_, extent, Mode::read, map_alignment());
  cut_off(*mapping, extent, on_store);
  for (const Extent hole : holes) {
    const Extent own = hole.overlap(extent);
    const auto memory = mapping->bytes().subspan(own.offset - extent.offset, own.bytes);
    std::byte* const base = memory.data() - (own.offset - hole.offset);
    if (mmap(base, hole.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
      fail_system(errno, "map", name());
    fill(own, memory);
  }
  return mapping;
}

bool FileBackedMedium::make_private(const Mapping& mapping, Extent extent) {
  return kind() != MediumKind::devdax &&
         remap(mapping, extent, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE);
}

void FileBackedMedium::cut_off(const Mapping& mapping, Extent extent, OnStore on_store) {
  if (on_store == OnStore::whole_copy) {
    const Interruptible paused(nullptr);
    const Extent wide = extent.widened(map_alignment());
    std::byte* const base = mapping.bytes().data() - (extent.offset - wide.offset);
    const std::span<std::byte> copy = map_anonymous_pages(wide.bytes);
    const std::span<const std::byte> bytes = mapping.bytes();
    parallel_for(bytes.size(), 16_MiB, [&](std::uint64_t begin, std::uint64_t end) {
      std::memcpy(&copy[extent.offset - wide.offset + begin], &bytes[begin], end - begin);
    });
    if (mremap(copy.data(), copy.size(), copy.size(), MREMAP_MAYMOVE | MREMAP_FIXED, base) !=
        MAP_FAILED)
      return;
    munmap(copy.data(), copy.size());
  }
  if (on_store == OnStore::copy && make_private(mapping, extent)) return;
  if (!remap(mapping, extent, PROT_READ, MAP_SHARED)) fail_system(errno, "map", name());
}

}  // namespace pmgpu::detail
