#pragma once

#include "stand_ins/cufile_script.hpp"
#include "support/support.hpp"

namespace pmgpu::test {

/// While it lives, the stand-in library is the installed cuFile. It outlives what uses it, and then
/// expects that nothing is left registered and that no rule was broken.
class StandInCuFile : public CuFileScript {
 public:
  /// Skips the test in a build without cuFile.
  explicit StandInCuFile(bool for_gpu_memory = false);
  StandInCuFile(const StandInCuFile&) = delete;
  StandInCuFile& operator=(const StandInCuFile&) = delete;
  ~StandInCuFile();

  static std::string path();
};

}  // namespace pmgpu::test
