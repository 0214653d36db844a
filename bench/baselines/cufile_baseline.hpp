#pragma once

#include "bench/baselines/drive_baselines.hpp"

namespace pmgpu::bench {

/// cuFileRead into `target` on GPU 0, at many thread counts and sizes. `mode` is set to what
/// cuFile's counters show. Throws Errc::path_unavailable where cuFile cannot read the file at all.
std::vector<Candidate> cufile_candidates(const detail::File& file, std::uint64_t offset,
                                         std::span<std::byte> target, std::string& mode);

}  // namespace pmgpu::bench
