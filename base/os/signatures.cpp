#include "base/os/signatures.hpp"

#include <blkid.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.hpp"
#include "base/os/file.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

std::string recognise(const File& image) {
  const std::unique_ptr<blkid_struct_probe, decltype(&blkid_free_probe)> probe(blkid_new_probe(),
                                                                               blkid_free_probe);
  if (!probe || blkid_probe_set_device(probe.get(), image.descriptor(), 0, 0) != 0) return {};
  blkid_probe_set_superblocks_flags(probe.get(), BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE);
  blkid_probe_enable_partitions(probe.get(), 1);
  if (blkid_do_fullprobe(probe.get()) != 0) return {};
  const auto value = [&](const char* key) {
    const char* found = "";
    blkid_probe_lookup_value(probe.get(), key, &found, nullptr);
    return escape(found);
  };
  if (value("USAGE") == "filesystem") return fmt::format("a file system ({})", value("TYPE"));
  if (!value("TYPE").empty()) return fmt::format("a volume ({})", value("TYPE"));
  return value("PTTYPE").empty() ? "" : fmt::format("a partition table ({})", value("PTTYPE"));
}

}  // namespace

std::array<Extent, 2> edges_of(std::uint64_t size) {
  const std::uint64_t bytes = std::min(size, 4_MiB);
  return {Extent{0, bytes}, Extent{size - bytes, bytes}};
}

EdgeMarks inspect_edges(std::uint64_t size, const ReadAt& read) {
  const auto edges = edges_of(size);
  std::array<std::vector<std::byte>, 2> bytes;
  EdgeMarks marks;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    bytes[i].resize(edges[i].bytes);
    read(edges[i].offset, bytes[i]);
    marks.blank = marks.blank && bytes[i] == std::vector<std::byte>(edges[i].bytes);
  }
  // A larger file would raise SIGXFSZ.
  rlimit largest_file{};
  if (marks.blank || getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || largest_file.rlim_cur < size)
    return marks;
  // libblkid reads a descriptor, which a DAX device does not allow, so it gets a sparse likeness.
  const File image(memfd_create("edges", MFD_CLOEXEC), "(a copy of a device's ends)");
  for (std::size_t i = 0; i < edges.size(); ++i) image.write(edges[i].offset, bytes[i]);
  marks.known_as = recognise(image);
  return marks;
}

}  // namespace pmgpu::detail
