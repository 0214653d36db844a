#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/budget.hpp"
#include "store/format/checksum_table.hpp"

namespace pmgpu::detail {

/// Pages of one checksum table, as it is in one state. Without them, each scattered block would
/// cost a second read and a second checksum. Any thread may call it.
class ChecksumCache {
 public:
  /// It takes the whole table's size, or a sixteenth of `budget` if that is less.
  ChecksumCache(std::uint64_t blocks, const Budget& budget);

  /// As ChecksumTable::read().
  [[nodiscard]] bool read(const ChecksumTable& table, std::uint64_t block,
                          std::span<std::uint32_t> sums);

 private:
  static constexpr std::uint64_t kNoPage = UINT64_MAX;

  Budget::Charge charge_;
  std::array<std::mutex, 64> mutexes_;  // each guards the places that leave its number as remainder
  std::vector<std::uint64_t> page_in_;
  std::shared_ptr<Mapping> pages_;
};

}  // namespace pmgpu::detail
