pmgpu_add_layer(bench
  SOURCES harness/cpu_target.cpp baselines/cufile_baseline.cpp baselines/drive_baselines.cpp kernels/graph_checks.cpp harness/graph_rig.cpp
          cases/graph_cases.cpp harness/machine.cpp cases/nvme_cases.cpp program.cpp cases/query_cases.cpp harness/random_words.cpp
          cases/cases.cpp harness/sizes.cpp harness/suite.cpp harness/timing.cpp cases/transfer_cases.cpp harness/workspace.cpp
          io/command.cpp io/cufile_mover.cpp io/files.cpp io/namespace_mover.cpp io/options.cpp
          io/pattern.cpp io/plan.cpp io/posix_mover.cpp io/run.cpp
  USES tools
  LIBRARIES CLI11::CLI11 PkgConfig::uring)
target_compile_definitions(pmgpu_bench PRIVATE PMGPU_VERSION="${PROJECT_VERSION}")
if(PMGPU_HAS_CUDA)
  target_sources(pmgpu_bench PRIVATE
    cases/batch_cases.cpp cases/checkpoint_cases.cpp kernels/gather_kernels.cu cases/gather_cases.cpp harness/gpu_target.cpp
    kernels/graph_checks_gpu.cu kernels/kernels.cu cases/map_cases.cpp cases/persist_cases.cpp baselines/pinned_copy.cpp kernels/write_kernels.cu)
  # A case measures the hash table of the examples.
  target_include_directories(pmgpu_bench PRIVATE ${PROJECT_SOURCE_DIR})
endif()

add_executable(pmgpu-bench main.cpp)
target_link_libraries(pmgpu-bench PRIVATE pmgpu_bench)
pmgpu_set_flags(pmgpu-bench)
# The graph cases start it, to time a new process.
add_dependencies(pmgpu-bench pmgpu_cli)
configure_file(charts.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pmgpu-charts COPYONLY)
