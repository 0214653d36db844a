#include <pmgpu/checkpoint.cuh>

#include "access/checkpoint/checkpointer.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/kernels/checksum_kernel.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/stream_work.hpp"

namespace pmgpu {

using namespace detail;

namespace {

class StreamCapturer final : public Capturer {
 public:
  StreamCapturer(int device, cudaStream_t stream, std::string action)
      : scope_(device), device_(device), stream_(stream), action_(std::move(action)) {
    require_no_capture(stream, action_);
    require_no_earlier_failure(action_);
  }

  void capture(const Capture& work) override { launch_capture(work, stream_); }
  void capture_parity(const ParityCapture& work) override { launch_parity_capture(work, stream_); }
  Fence fence() override { return fence_on(device_, stream_, action_); }

 private:
  DeviceScope scope_;
  int device_;
  cudaStream_t stream_;
  std::string action_;
};

}  // namespace

std::unique_ptr<Capturer> detail::make_gpu_capturer(int device, cudaStream_t stream,
                                                    std::string action) {
  return std::make_unique<StreamCapturer>(device, stream, std::move(action));
}

Checkpoint::Checkpoint(const Gpu& gpu, const Namespace& ns, std::string_view name)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<Checkpointer>(gpu.processor(), store_of(ns), std::string(name))) {}

Checkpoint::Checkpoint(Checkpoint&&) noexcept = default;
Checkpoint& Checkpoint::operator=(Checkpoint&&) noexcept = default;
Checkpoint::~Checkpoint() = default;

Checkpointer& Checkpoint::state() const {
  if (!state_) fail(Errc::invalid_argument, "this checkpoint handle has been moved from");
  return *state_;
}

void Checkpoint::add_as(const ElementType& type, std::string_view member,
                        std::span<std::byte> buffer, std::optional<Shape> shape) {
  require_on_gpu(device_, buffer, member_label(state().name(), member));
  state().add(member, type, buffer, std::move(shape));
}

std::optional<std::uint64_t> Checkpoint::restore(cudaStream_t stream) {
  const std::string action = "restore checkpoint " + quote(state().name());
  const DeviceScope scope(device_);
  require_no_capture(stream, action);
  return state().restore(fence_on(device_, stream, action));
}

void Checkpoint::save(std::uint64_t step, cudaStream_t stream, Saving saving) {
  StreamCapturer capturer(device_, stream, "save checkpoint " + quote(state().name()));
  state().save(step, capturer, saving == Saving::afresh);
}

bool Checkpoint::done() const { return state().done(); }
void Checkpoint::wait() { state().wait(); }
const PathChoice& Checkpoint::path() const { return state().path(); }

}  // namespace pmgpu
