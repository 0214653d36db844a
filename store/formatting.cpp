#include "store/formatting.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/snapshot.hpp"

namespace pmgpu::detail {
namespace {

/// A device always has bytes. File systems, partition tables, pools and RAID sets all mark its
/// start or its end.
bool holds_anything(Medium& medium) {
  if (medium.resizable()) return medium.size() > 0;
  std::vector<std::byte> edge(std::min(medium.size(), 4_MiB));
  const auto is_marked = [&](std::uint64_t offset) {
    medium.read(offset, edge);
    return std::any_of(edge.begin(), edge.end(),
                       [](std::byte byte) { return byte != std::byte{}; });
  };
  return is_marked(0) || is_marked(medium.size() - edge.size());
}

std::uint64_t choose_size(const Medium& medium, std::uint64_t asked) {
  if (asked > kLargestSize) {
    fail(Errc::invalid_argument, "a namespace of {} is past the limit of {}", format_size(asked),
         format_size(kLargestSize));
  }
  const std::uint64_t size = round_up(std::max(asked, kSmallestNamespace), medium.size_unit());
  if (medium.resizable()) return size;
  if (size > medium.size()) {
    fail(Errc::no_space, "{} has {}, which is too small for a namespace of {}",
         quote(medium.name()), format_size(medium.size()), format_size(size));
  }
  return asked == 0 ? round_down(medium.size(), medium.size_unit()) : size;
}

Uuid random_uuid() {
  std::random_device source;
  Uuid uuid;
  for (std::byte& byte : uuid) byte = static_cast<std::byte>(source());
  // The version and variant bits of a random UUID.
  uuid[6] = (uuid[6] & std::byte{0x0F}) | std::byte{0x40};
  uuid[8] = (uuid[8] & std::byte{0x3F}) | std::byte{0x80};
  return uuid;
}

}  // namespace

Superblock prepare_for_format(Medium& medium, const CreateOptions& options) {
  if (!options.force && holds_anything(medium)) {
    fail(Errc::already_exists, "{} already holds {}; force (--force) would destroy it",
         quote(medium.name()), looks_like_a_namespace(medium) ? "a namespace" : "other data");
  }
  const std::uint64_t size = choose_size(medium, options.size);
  // Growing comes first and shrinking last, so that a full disk leaves the old contents whole.
  if (medium.size() < size) medium.resize(size);
  medium.reserve({0, size});
  medium.write(0, std::vector<std::byte>(kHeaderBytes));
  medium.sync();
  if (medium.resizable() && medium.size() > size) medium.resize(size);
  return {.uuid = random_uuid(), .size = size};
}

}  // namespace pmgpu::detail
