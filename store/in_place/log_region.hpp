#pragma once

// The work of a redo log on one region of an array, in a few MiB of memory.

#include <optional>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/log_index.hpp"
#include "store/in_place/parity_log.hpp"

namespace pmgpu::detail {

/// Its table page as the log will leave it; empty if no sum that counts changes. A sealed block of
/// which some bytes stay is verified first. It also throws for what would stop apply_region().
/// `array` may be longer than `before`, and `parity` may be null.
std::optional<TablePage> sum_region(const StoredArray& before, const StoredArray& array,
                                    const ArrayLog& log, std::uint64_t region, const ReadLog& read,
                                    ParityLog* parity);

/// Writes its new bytes and its new table page to the leading copy. The store's next sync makes
/// them durable.
void apply_region(Store& store, const ArrayRecord& array, const ArrayLog& log, std::uint64_t region,
                  const ReadLog& read);

}  // namespace pmgpu::detail
