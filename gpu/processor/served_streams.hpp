#pragma once

// The launch() and wait() of all that host threads serve while kernels run. `State` has those of a
// KernelRing, and a name.

#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"

namespace pmgpu::detail {

template <class State>
State& state_or_fail(const std::unique_ptr<State>& state, std::string_view handle) {
  if (!state) fail(Errc::invalid_argument, "this {} has been moved from", handle);
  return *state;
}

template <class State, class Use>
void launch_served(int device, cudaStream_t stream, State& state, const Use& use) {
  const std::string action = "finish the work on " + quote(state.name());
  const DeviceScope scope(device);
  require_no_capture(stream, action);
  state.launch(
      [&](const auto& link) {
        use(link);
        require_no_earlier_failure(action);
      },
      [&] { return fence_on(device, stream, action); });
}

template <class State>
void wait_served(int device, cudaStream_t stream, State& state) {
  const std::string action = "finish the work on " + quote(state.name());
  const DeviceScope scope(device);
  require_no_capture(stream, action);
  const cudaError_t earlier = cudaGetLastError();
  state.settle([&] { check_cuda(cudaStreamSynchronize(stream), action); });
  check_cuda(earlier, action + ", since an earlier launch or CUDA call failed");
}

}  // namespace pmgpu::detail
