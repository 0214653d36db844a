#pragma once

// The rows that only a build with CUDA has.

#include "bench/suite.hpp"

namespace pmgpu::bench {

Result run_map_read(const Settings& settings);
Result run_map_write(const Settings& settings);
Result run_stream_read(const Settings& settings);
Result run_gather_rows(const Settings& settings);
Result run_gather_disk(const Settings& settings);
Result run_gather_paged(const Settings& settings);
Result run_persist_latency(const Settings& settings);
Result run_persist_stream(const Settings& settings);
Result run_persist_small(const Settings& settings);
Result run_persist_disk(const Settings& settings);
Result run_persist_table(const Settings& settings);
Result run_batch_sparse(const Settings& settings);
Result run_checkpoint_full(const Settings& settings);
Result run_checkpoint_delta(const Settings& settings);

}  // namespace pmgpu::bench
