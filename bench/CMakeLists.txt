set(needs_cuda baselines/pinned_copy.cpp cases/batch_cases.cpp cases/checkpoint_cases.cpp
               cases/gather_cases.cpp cases/map_cases.cpp cases/persist_cases.cpp
               cases/record_cases.cpp harness/gpu_target.cpp)
pmgpu_add_layer(bench
  SOURCES *.cpp
  EXCEPT main.cpp ${needs_cuda}
  USES tools
  LIBRARIES CLI11::CLI11 PkgConfig::uring)
target_compile_definitions(pmgpu_bench PRIVATE PMGPU_VERSION="${PROJECT_VERSION}")
# One row has it as its baseline, and is skipped without it.
find_package(SQLite3 QUIET)
if(SQLite3_FOUND)
  target_link_libraries(pmgpu_bench PRIVATE SQLite::SQLite3)
  target_compile_definitions(pmgpu_bench PRIVATE PMGPU_HAS_SQLITE)
endif()
if(PMGPU_HAS_CUDA)
  pmgpu_glob(kernels *.cu)
  target_sources(pmgpu_bench PRIVATE ${needs_cuda} ${kernels})
endif()

add_executable(pmgpu-bench main.cpp)
target_link_libraries(pmgpu-bench PRIVATE pmgpu_bench)
pmgpu_set_flags(pmgpu-bench)
# The graph cases start it, to time a new process.
add_dependencies(pmgpu-bench pmgpu_cli)
configure_file(charts.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/pmgpu-charts COPYONLY)
