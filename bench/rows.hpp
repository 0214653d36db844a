#pragma once

// Each needs a GPU. docs/performance.md has their methods.

#include <pmgpu/graph_writer.hpp>

#include "bench/suite.hpp"

namespace pmgpu::bench {

Result run_map_read(const Settings& settings);
Result run_map_write(const Settings& settings);
Result run_stream_read(const Settings& settings);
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
Result run_bfs(const Settings& settings, GraphModel model);

}  // namespace pmgpu::bench
