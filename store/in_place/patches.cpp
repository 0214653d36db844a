#include "store/in_place/patches.hpp"

#include <atomic>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

bool Patches::fit(std::uint64_t bytes) const {
  if (indices.empty()) return true;
  if (unit == 0 || indices.back() >= bytes / unit) return false;
  std::atomic<bool> ascending{true};
  parallel_for(indices.size() - 1, 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
    if (!std::is_sorted(&indices[begin], &indices[end] + 1)) ascending = false;
  });
  return ascending;
}

void Patches::require_fit(std::string_view array_name, std::uint64_t bytes) const {
  if (fit(bytes)) return;
  fail(Errc::invalid_argument, "the updates to array {} are out of range or of order",
       quote(array_name));
}

std::vector<Extent> Patches::shares_of(Extent blocks) const {
  constexpr std::uint64_t kShareBytes = 4_MiB;
  const std::size_t entries = kShareBytes / (unit + kBlockBytes);
  std::vector<Extent> shares;
  for (std::uint64_t at = blocks.offset; at < blocks.end();) {
    const std::size_t first = first_past(at);
    if (first == indices.size()) break;
    at = std::max(at, round_down(indices[first] * unit, kBlockBytes));
    if (at >= blocks.end()) break;
    // So many entries touch no more than a share's bytes, however far apart they lie.
    const std::uint64_t by_count =
        first + entries < indices.size() ? indices[first + entries] * unit : blocks.end();
    const std::uint64_t end = std::max(at + kShareBytes, round_down(by_count, kBlockBytes));
    shares.push_back({at, std::min(end, blocks.end()) - at});
    at = end;
  }
  return shares;
}

std::vector<Extent> Patches::few_runs_around() const {
  const std::size_t each = ceil_div(indices.size(), 8);
  std::vector<Extent> runs;
  for (std::size_t first = 0; first < indices.size(); first += each) {
    const Patches some{unit, indices.subspan(first, std::min(each, indices.size() - first))};
    add_run(runs, some.hull().widened(kBlockBytes));
  }
  return runs;
}

void Patches::patch(std::uint64_t offset, std::span<std::byte> bytes) const {
  for_each_in({offset, bytes.size()}, [&](std::uint64_t at, std::span<const std::byte> value) {
    std::memcpy(&bytes[at - offset], value.data(), value.size());
  });
}

std::vector<Extent> Patches::blocks_in(Extent share) const {
  std::vector<Extent> runs;
  for_each_in(share, [&](std::uint64_t offset, std::span<const std::byte> bytes) {
    add_run(runs, Extent{offset, bytes.size()}.widened(kBlockBytes));
  });
  return runs;
}

}  // namespace pmgpu::detail
