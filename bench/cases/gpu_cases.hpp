#pragma once

// The cases that only a build with CUDA has.

#include <memory>

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

Result run_map_read(const Settings& settings);
Result run_map_write(const Settings& settings);
Result run_stream_read(const Settings& settings);
Result run_gather_rows(const Settings& settings);
Result run_persist_latency(const Settings& settings);
Result run_persist_stream(const Settings& settings);
Result run_persist_small(const Settings& settings);
Result run_persist_disk(const Settings& settings);
Result run_persist_table(const Settings& settings);
Result run_batch_sparse(const Settings& settings);
Result run_log_append(const Settings& settings);

class SmallValues;
std::shared_ptr<SmallValues> make_small_values(const Settings& settings);
Result run_kv_insert(SmallValues& rig);
Result run_kv_lookup(SmallValues& rig);

class LargeValues;
std::shared_ptr<LargeValues> make_large_values(const Settings& settings);
Result run_kv_put(LargeValues& rig);
Result run_kv_get(LargeValues& rig);

class RandomReads;
std::shared_ptr<RandomReads> make_random_reads(const Settings& settings);
Result run_gather_disk(RandomReads& reads);
Result run_gather_paged(RandomReads& reads);

class CheckpointRig;
std::shared_ptr<CheckpointRig> make_checkpoint_rig(const Settings& settings);
Result run_checkpoint_full(CheckpointRig& rig);
Result run_checkpoint_delta(CheckpointRig& rig);
Result run_commit_parity(CheckpointRig& rig);

}  // namespace pmgpu::bench
