#pragma once

// Each needs a GPU. docs/performance.md has their methods.

#include "bench/graph_rows.hpp"
#include "bench/query_rows.hpp"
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
Result run_checkpoint(const Settings& settings, unsigned percent_changed);
Result run_nvme_read(const Settings& settings);
Result run_nvme_cufile(const Settings& settings);
Result run_nvme_write(const Settings& settings);

/// For the rows of graph_rows.hpp and query_rows.hpp.
Target gpu_target(const Settings& settings);

}  // namespace pmgpu::bench
