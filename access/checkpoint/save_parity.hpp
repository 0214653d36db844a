#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "access/checkpoint/capture.hpp"
#include "store/fail_stop.hpp"
#include "store/format/parity_layout.hpp"

namespace pmgpu::detail {

/// The host's part in the parity of one buffer, which the processor computes. Extents count from
/// the start of the parity. Threads may work on different parts.
class SaveParity {
 public:
  explicit SaveParity(const ArrayRecord& array);

  /// 0 if the array has none.
  [[nodiscard]] std::uint64_t bytes() const { return captured_sums_.size() * kBlockBytes; }
  [[nodiscard]] std::uint64_t stripes() const { return captured_sums_.size() / layout_.width(); }

  /// `buffer` is all of it, with the target and the reports of `part`.
  [[nodiscard]] ParityCapture capture(const Capture& buffer, Extent part) const;
  /// Returns the runs that were captured. `reports` begin with `part`.
  [[nodiscard]] std::vector<Extent> note(Extent part, const ChunkReport* reports,
                                         std::uint64_t round);
  /// Takes the checksums of the buffer as it was kept.
  void expect(std::uint64_t stripe, std::span<const std::uint32_t> sums);
  /// Once all pieces are on the medium. A buffer may have changed between its two captures, and
  /// then its parity is computed from there.
  void settle(const FailStopDevices& devices, const ArrayRecord& array);

 private:
  ParityLayout layout_;
  // Of this save.
  std::vector<std::optional<std::uint32_t>> captured_sums_;
  std::vector<std::uint32_t> expected_sums_;
};

}  // namespace pmgpu::detail
