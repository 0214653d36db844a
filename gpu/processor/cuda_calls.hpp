#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "gpu/processor/device_scope.hpp"

namespace pmgpu::detail {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

/// The error in words. Also clears it, so that a later check does not inherit it.
std::string take_cuda_error(cudaError_t status);

/// Fails also in the forked child of a process that has used CUDA.
cudaError_t count_gpus(int& count);

/// Throws Errc::cuda, saying "cannot <action>".
void check_cuda(cudaError_t status, std::string_view action);

/// Throws if this thread has a CUDA error that it has not cleared. Waiting does not tell of a
/// kernel that never started, and whose output would be taken for good.
void require_no_earlier_failure(const std::string& action);

/// Runs a call whose failure may be passed over, and returns its status. That failure would replace
/// an error that the caller has not seen yet, so such an error is thrown instead.
cudaError_t attempt_cuda(const std::function<cudaError_t()>& call);

/// Or pinned for it.
bool is_on_gpu(int device, std::span<const std::byte> buffer);
/// A bad pointer would otherwise end in a fault that ruins the whole CUDA context.
void require_on_gpu(int device, std::span<const std::byte> buffer, const std::string& array_name);

/// The host's share of the work would not be in the graph.
void require_no_capture(cudaStream_t stream, std::string_view action);

}  // namespace pmgpu::detail
