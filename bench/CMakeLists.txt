pmgpu_add_layer(bench
  SOURCES cpu_target.cpp cufile_baseline.cpp drive_baselines.cpp graph_checks.cpp graph_rig.cpp
          graph_rows.cpp machine.cpp nvme_rows.cpp program.cpp query_rows.cpp random_words.cpp
          rows.cpp sizes.cpp suite.cpp timing.cpp transfer_rows.cpp workspace.cpp
          io/command.cpp io/cufile_mover.cpp io/files.cpp io/namespace_mover.cpp io/options.cpp
          io/pattern.cpp io/plan.cpp io/posix_mover.cpp io/run.cpp
  USES tools
  LIBRARIES CLI11::CLI11 PkgConfig::uring)
target_compile_definitions(pmgpu_bench PRIVATE PMGPU_VERSION="${PROJECT_VERSION}")
if(PMGPU_HAS_CUDA)
  target_sources(pmgpu_bench PRIVATE
    batch_rows.cpp checkpoint_rows.cpp gather_kernels.cu gather_rows.cpp gpu_target.cpp
    graph_checks_gpu.cu kernels.cu map_rows.cpp persist_rows.cpp pinned_copy.cpp write_kernels.cu)
  # A row measures the hash table of the examples.
  target_include_directories(pmgpu_bench PRIVATE ${PROJECT_SOURCE_DIR})
endif()

add_executable(pmgpu-bench main.cpp)
target_link_libraries(pmgpu-bench PRIVATE pmgpu_bench)
pmgpu_set_flags(pmgpu-bench)
# The graph rows start it, to time a new process.
add_dependencies(pmgpu-bench pmgpu_cli)
configure_file(charts.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pmgpu-charts COPYONLY)
