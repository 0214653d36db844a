#pragma once

#include <memory>

#include "access/processor/arena.hpp"
#include "access/rows/row_source.hpp"

namespace pmgpu::detail {

/// The processor's memory for the entries of one call. It grows, and is kept for the next call. It
/// borrows its arguments.
class RowSpace {
 public:
  static constexpr std::uint64_t kMostEntries = Origin::kLargestValue;

  RowSpace(Processor& processor, RowKernels& kernels, const RowSource& source)
      : processor_(processor), kernels_(kernels), source_(source) {}

  /// Room for as many of `wanted` as the budget allows, and at least `least`; returns how many.
  std::uint64_t reserve(std::uint64_t wanted, std::uint64_t least, std::string_view purpose);
  /// Points the work's entries here.
  void prepare(RowWork& work) const;
  [[nodiscard]] std::span<std::byte> scratch() const {
    return {parts_->scratch, parts_->scratch_bytes};
  }

 private:
  struct Parts {
    std::uint64_t capacity = 0;
    std::uint64_t scratch_bytes = 0;
    RowTally* tally = nullptr;
    std::uint64_t* rows = nullptr;
    std::uint32_t* places = nullptr;
    Origin* origins = nullptr;
    std::uint64_t* listed_blocks = nullptr;
    std::byte* scratch = nullptr;
    Arena memory;
  };
  [[nodiscard]] std::unique_ptr<Parts> plan(std::uint64_t capacity) const;

  Processor& processor_;
  RowKernels& kernels_;
  const RowSource& source_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace pmgpu::detail
