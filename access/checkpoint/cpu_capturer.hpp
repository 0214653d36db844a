#pragma once

#include "access/checkpoint/capture.hpp"

namespace pmgpu::detail {

/// Captures on the host's threads, before it returns. Its digests are the GPU's.
class CpuCapturer final : public Capturer {
 public:
  void capture(const Capture& work) override;
  void capture_parity(const ParityCapture& work) override;
  Fence fence() override { return nullptr; }
};

}  // namespace pmgpu::detail
