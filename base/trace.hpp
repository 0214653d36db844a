#pragma once

namespace pmgpu::detail {

/// A range in the NVTX domain "pmgpu", for Nsight Systems. Nothing in a build without CUDA.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

}  // namespace pmgpu::detail
