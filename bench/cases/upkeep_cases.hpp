#pragma once

// A namespace that lives for long: many small commits, snapshots and backups.

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

enum class Repeated : std::uint8_t { puts, appends, snapshots, records };

/// Against ten times what a tenth of them take.
Result run_scaling(const Settings& settings, Repeated what);
/// Of puts or records, against SQLite.
Result run_durable(const Settings& settings, Repeated what);
Result run_snapshot(const Settings& settings);
Result run_sync(const Settings& settings);

}  // namespace pmgpu::bench
