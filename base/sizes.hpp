#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/detail/host_device.hpp>
#include <pmgpu/units.hpp>

namespace pmgpu::detail {

/// The unit of allocation and of checksums.
inline constexpr std::uint64_t kBlockBytes = 4096;

/// No size or offset passes this, so that sums of a few cannot overflow.
inline constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 60U;

PMGPU_HOST_DEVICE constexpr std::uint64_t ceil_div(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit;
}
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return ceil_div(value, unit) * unit;
}
constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) {
  return value / unit * unit;
}

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] constexpr std::uint64_t end() const { return offset + bytes; }
  /// The smallest extent around this one whose ends are multiples of `unit`.
  [[nodiscard]] constexpr Extent widened(std::uint64_t unit) const {
    const std::uint64_t start = round_down(offset, unit);
    return {start, round_up(end(), unit) - start};
  }
  [[nodiscard]] constexpr bool contains(Extent other) const {
    return other.bytes == 0 || (offset <= other.offset && other.end() <= end());
  }
  /// What both have; it may be empty.
  [[nodiscard]] constexpr Extent overlap(Extent other) const {
    const std::uint64_t start = std::max(offset, other.offset);
    return {start, std::max(start, std::min(end(), other.end())) - start};
  }
  /// What lies before `other` and what lies after it; either may be empty.
  [[nodiscard]] constexpr std::array<Extent, 2> without(Extent other) const {
    const Extent cut = overlap(other);
    if (cut.bytes == 0) return {*this, Extent{}};
    return {Extent{offset, cut.offset - offset}, Extent{cut.end(), end() - cut.end()}};
  }
  /// Part of a block, whole blocks, and part of a block; each may be empty.
  [[nodiscard]] constexpr std::array<Extent, 3> split_at_blocks() const {
    const Extent head{offset, std::min(round_up(offset, kBlockBytes) - offset, bytes)};
    const Extent body{head.end(), round_down(bytes - head.bytes, kBlockBytes)};
    return {head, body, Extent{body.end(), end() - body.end()}};
  }
  bool operator==(const Extent&) const = default;
};

/// The smallest extent around both, leaving out one that is empty.
constexpr Extent hull_of(Extent left, Extent right) {
  if (left.bytes == 0 || right.bytes == 0) return left.bytes > 0 ? left : right;
  const std::uint64_t start = std::min(left.offset, right.offset);
  return {start, std::max(left.end(), right.end()) - start};
}

/// Adds `next`, which starts no earlier than the last of `runs`, and joins the two if they meet.
inline void add_run(std::vector<Extent>& runs, Extent next) {
  if (runs.empty() || next.offset > runs.back().end()) return runs.push_back(next);
  runs.back().bytes = std::max(runs.back().end(), next.end()) - runs.back().offset;
}

/// Ascending and apart, from extents in any order.
inline std::vector<Extent> joined_runs(std::vector<Extent> extents) {
  std::sort(extents.begin(), extents.end(),
            [](Extent one, Extent other) { return one.offset < other.offset; });
  std::vector<Extent> runs;
  for (const Extent extent : extents) add_run(runs, extent);
  return runs;
}

inline std::uint64_t total_bytes(const std::vector<Extent>& extents) {
  std::uint64_t bytes = 0;
  for (const Extent extent : extents) bytes += extent.bytes;
  return bytes;
}

/// Groups of `step_bytes` in all, but for the last.
inline std::vector<std::vector<Extent>> cut_into_steps(const std::vector<Extent>& runs,
                                                       std::uint64_t step_bytes) {
  std::vector<std::vector<Extent>> steps(ceil_div(total_bytes(runs), step_bytes));
  std::uint64_t done = 0;
  for (Extent rest : runs) {
    while (rest.bytes > 0) {
      const std::uint64_t bytes = std::min(rest.bytes, step_bytes - (done % step_bytes));
      steps[done / step_bytes].push_back({rest.offset, bytes});
      rest = {rest.offset + bytes, rest.bytes - bytes};
      done += bytes;
    }
  }
  return steps;
}

/// Reads "4096", "64K", "1.5G" or "2GiB", in any case, in powers of two.
std::uint64_t parse_size(std::string_view text);

/// "512 B", "1.50 GiB".
std::string format_size(std::uint64_t bytes);
/// What parse_size reads back as the same number: "96M", "4100K".
std::string exact_size(std::uint64_t bytes);

}  // namespace pmgpu::detail
