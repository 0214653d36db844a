pmgpu_add_layer(bench
  SOURCES graph_checks.cpp graph_rig.cpp graph_rows.cpp machine.cpp query_rows.cpp suite.cpp
          workspace.cpp
  USES tools)
if(PMGPU_HAS_CUDA)
  target_sources(pmgpu_bench PRIVATE
    batch_rows.cpp checkpoint_rows.cpp cufile_baseline.cpp drive_baselines.cpp gather_kernels.cu
    gather_rows.cpp gpu_target.cpp graph_checks_gpu.cu kernels.cu map_rows.cpp nvme_rows.cpp
    persist_rows.cpp pinned_copy.cpp random_words.cpp write_kernels.cu)
  # A row measures the hash table of the examples.
  target_include_directories(pmgpu_bench PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(pmgpu_bench PRIVATE PkgConfig::uring)
endif()

add_executable(pmgpu-bench main.cpp)
target_link_libraries(pmgpu-bench PRIVATE pmgpu_bench CLI11::CLI11)
pmgpu_set_flags(pmgpu-bench)
# The graph rows start it, to time a new process.
add_dependencies(pmgpu-bench pmgpu_cli)
