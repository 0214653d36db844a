#include "gpu/processor/job_scale.hpp"

#include "gpu/processor/processor_choice.hpp"
#include "support/support.hpp"

namespace pmgpu::test {
namespace {

using detail::JobScale;

TEST(JobScale, OnlyALargeJobRepaysStartingCuda) {
  EXPECT_EQ(JobScale().reason_for_cpu(0.2),
            "the CPU should take about 200 ms, and starting CUDA takes 300");
  EXPECT_EQ(JobScale().reason_for_cpu(0.4), "");
}

TEST(JobScale, MiddlingJobsAddUpAndTinyOnesNever) {
  JobScale scale;
  for (int job = 0; job < 1000; ++job) ASSERT_NE(scale.reason_for_cpu(0.009), "");
  for (int job = 0; job < 3; ++job) EXPECT_NE(scale.reason_for_cpu(0.1), "");
  EXPECT_EQ(scale.reason_for_cpu(0.1), "");
}

TEST(JobScale, OnceCudaHasStartedOnlyTinyJobsStayOnTheCpu) {
  JobScale scale;
  scale.note_cuda_start();
  EXPECT_EQ(scale.reason_for_cpu(0.02), "");
  EXPECT_EQ(scale.reason_for_cpu(1e-7),
            "the CPU should take about 1 ms, and a call to the GPU takes 10");
}

TEST(JobScale, AJobIsWeighedOnlyWhereTheChoiceIsFreeAndItsRunsAreKnownAndItFits) {
  const auto is_weighed = [](const RunOptions& options) {
    try {
      return detail::choose_processor(options, detail::CpuWork{.each_run = 1e-6, .bytes = 2_MiB})
          .placement.why_not_gpu.starts_with("the CPU should take");
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::no_gpu);
      return false;
    }
  };
#ifdef PMGPU_HAS_CUDA
  EXPECT_TRUE(is_weighed({.runs = 1}));
#endif
  EXPECT_FALSE(is_weighed({}));
  EXPECT_FALSE(is_weighed({.access = {.host_memory = 1_MiB}, .runs = 1}));
  EXPECT_FALSE(is_weighed({.on = On::gpu, .runs = 1}));
  EXPECT_FALSE(is_weighed({.gpu = 0, .runs = 1}));
  EXPECT_FALSE(is_weighed({.access = {.path = Path::p2p}, .runs = 1}));
}

}  // namespace
}  // namespace pmgpu::test
