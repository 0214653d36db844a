#include "store/commit/log_entries.hpp"

#include "store/format/catalog_log.hpp"

namespace pmgpu::detail {

std::span<const std::byte> LogEntries::changes() {
  if (changes_.empty()) changes_ = encode_delta(last_, delta_);
  return changes_;
}

std::span<const std::byte> LogEntries::whole() {
  if (has_whole()) return whole_;
  // Who reads what this commit retires is known only after it.
  std::vector<RetiredArray> retired = retired_.all();
  retired.insert(retired.end(), delta_.retired.begin(), delta_.retired.end());
  return whole_ = encode_catalog(delta_.catalog, retired);
}

}  // namespace pmgpu::detail
