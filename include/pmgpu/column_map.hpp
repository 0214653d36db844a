#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/context.hpp>
#include <pmgpu/detail/column_block.hpp>
#include <pmgpu/table.hpp>

namespace pmgpu {

/// A table's column for a kernel, or for host code if it was mapped for the CPU. Pass it by value.
/// It is good while its ColumnMap lives. Neighbouring threads should take neighbouring rows.
class ColumnRef {
 public:
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t rows() const { return rows_; }

  [[nodiscard]] PMGPU_HOST_DEVICE bool is_null(std::uint64_t row) const {
    const std::uint64_t block = block_of(row);
    return blocks_[block].is_null(static_cast<unsigned>(row - first_rows_[block]));
  }

  /// For all but floats: the value in the units of its ColumnType, the bits of a uint64, or the
  /// place of a string in ColumnMap::strings(). That of a null means nothing.
  [[nodiscard]] PMGPU_HOST_DEVICE std::int64_t integer(std::uint64_t row) const {
    const std::uint64_t block = block_of(row);
    const std::uint64_t word = blocks_[block].at(static_cast<unsigned>(row - first_rows_[block]));
    if (type_ == ColumnType::string) return static_cast<std::int64_t>(word / 2);
    return static_cast<std::int64_t>(type_ == ColumnType::uint64 ? word ^ detail::tables::kSignBit
                                                                 : word);
  }

  /// For any number, with a decimal's scale applied. A timestamp gives seconds.
  [[nodiscard]] PMGPU_HOST_DEVICE double real(std::uint64_t row) const {
    const auto word = static_cast<std::uint64_t>(integer(row));
    if (type_ == ColumnType::float64 || type_ == ColumnType::float32)
      return detail::tables::real_of(word);
    if (type_ == ColumnType::uint64) return static_cast<double>(word);
    return static_cast<double>(static_cast<std::int64_t>(word)) / divisor_;
  }

 private:
  friend class ColumnMap;

  /// Only a segment's last block is short, so the search is over as many blocks as were short.
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t block_of(std::uint64_t row) const {
    std::uint64_t low = row / detail::tables::kBlockRows;
    std::uint64_t high = low + extra_blocks_;
    while (low < high) {
      const std::uint64_t middle = (low + high + 1) / 2;
      if (first_rows_[middle] <= row) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  const detail::tables::ColumnBlock* blocks_ = nullptr;
  const std::uint64_t* first_rows_ = nullptr;  // and rows_ after the last
  std::uint64_t rows_ = 0;
  std::uint64_t extra_blocks_ = 0;
  double divisor_ = 1;
  ColumnType type_{};
};

/// One column, verified and addressable by one processor, for kernels of your own. It stays
/// compressed. It maps as Gpu::map does: where the medium cannot be registered it is a copy, within
/// the budgets.
class ColumnMap {
 public:
  /// On::automatic may fall to the CPU, so for a kernel name On::gpu.
  ColumnMap(const Table& table, std::string_view column,
            const RunOptions& options = {.on = On::gpu});
  ColumnMap(ColumnMap&&) noexcept;
  ColumnMap& operator=(ColumnMap&&) noexcept;
  ~ColumnMap();

  [[nodiscard]] ColumnRef ref() const;
  /// The distinct values of a string column, in order.
  [[nodiscard]] const std::vector<std::string>& strings() const&;
  [[nodiscard]] std::vector<std::string> strings() const&& { return strings(); }
  [[nodiscard]] const Placement& placement() const;
  [[nodiscard]] const PathChoice& path() const;

 private:
  struct State;
  [[nodiscard]] const State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace pmgpu
