#include <cstdlib>

#include "gpu/processor/processor_choice.hpp"
#include "support/support.hpp"

namespace pmgpu::test {

void require_gpu() {
  const Placement placement = choose_processor({}).placement;
  if (placement.on == On::gpu) return;
  const char* const required = std::getenv("PMGPU_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") FAIL() << placement.why_not_gpu;
  GTEST_SKIP() << placement.why_not_gpu;
}

}  // namespace pmgpu::test
