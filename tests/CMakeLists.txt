find_package(GTest REQUIRED)
find_package(SQLite3 REQUIRED)
include(GoogleTest)

# Those in which threads meet, and what they need.
set(thread_tests main.cpp
  access/rows/batch_test.cpp access/checkpoint/checkpoint_test.cpp access/rows/gather_test.cpp
  access/checkpoint/checkpoint_damage_test.cpp
  access/live_reader_test.cpp access/services/paging_test.cpp access/services/persist_test.cpp
  access/power_loss_test.cpp base/threads/workers_test.cpp graph/algorithms/engines_test.cpp table/scan/groups_test.cpp
  support/store/crash_lab.cpp support/access/cufile.cpp support/graph/graphs.cpp support/access/host_kernels.cpp
  support/store/media.cpp support/graph/references.cpp support/gpu/require_gpu.cpp support/access/row_rig.cpp
  support/support.cpp support/base/system.cpp support/table/tables.cpp support/access/ways.cpp)

add_executable(pmgpu-tests ${thread_tests}
  access/processor/host_memory_test.cpp access/transfer/large_file_test.cpp access/maps/map_test.cpp
  access/windows/streaming_test.cpp access/transfer/transfer_test.cpp access/maps/views_test.cpp access/windows/windows_test.cpp
  base/base_test.cpp
  base/os/mounts_test.cpp base/os/reserving_test.cpp
  base/os/temp_folder_test.cpp
  bench/io/io_test.cpp bench/cases/cases_test.cpp bench/harness/suite_test.cpp
  formats/graphs/declared_graph_test.cpp formats/graphs/edge_list/edge_list_test.cpp formats/graphs/graph_export_test.cpp
  formats/arrays/array_files_test.cpp formats/csv/csv_test.cpp formats/graphs/edge_list/named_edges_test.cpp
  formats/csv/public_tables_test.cpp
  formats/files/output_file_test.cpp
  graph/algorithms/bfs_test.cpp graph/build/builder_test.cpp graph/algorithms/components_test.cpp graph/graph_map_test.cpp
  graph/algorithms/pagerank_test.cpp graph/public_data_test.cpp graph/algorithms/sssp_test.cpp
  graph/build/repeats_test.cpp
  nvme/disk_test.cpp
  pmem/devices_test.cpp pmem/probe_test.cpp
  store/in_place/array_writes_test.cpp
  store/upkeep/copy_test.cpp store/upkeep/health_test.cpp store/format/overwriting_test.cpp store/space/packing_test.cpp
  store/arrays/damage_test.cpp store/in_place/edit_test.cpp store/namespace_test.cpp store/commit/power_loss_test.cpp
  store/format/released_format_test.cpp store/sharing/sharing_test.cpp store/space/space_test.cpp
  table/scan/paths_test.cpp table/query_test.cpp table/sqlite_test.cpp table/storage/table_test.cpp
  tools/commands/algorithms_test.cpp tools/cli_test.cpp tools/doctor/doctor_test.cpp tools/commands/management_test.cpp
  tools/commands/tables_test.cpp)
if(PMGPU_HAS_CUDA)
  target_sources(pmgpu-tests PRIVATE gpu/batch_test.cu gpu/checkpoint_test.cpp gpu/column_map_test.cu
    gpu/graph_map_test.cu gpu/huge_graph_test.cpp gpu/map_test.cu gpu/paged_test.cu
    gpu/persist_test.cu gpu/power_loss_test.cu gpu/transfer_test.cu)
endif()

# A library that lies beside the programs, for them to load at run time.
function(pmgpu_add_stand_in name source include)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} SYSTEM PRIVATE ${include} ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  pmgpu_set_flags(${name})
  add_dependencies(pmgpu-tests ${name})
endfunction()
if(PMGPU_HAS_CUFILE)
  pmgpu_add_stand_in(cufile_stand_in stand_ins/cufile.cpp ${PMGPU_CUFILE_INCLUDE})
  target_sources(pmgpu-tests PRIVATE access/paths/p2p_test.cpp gpu/real_cufile_test.cpp nvme/cufile_test.cpp)
endif()
if(PMGPU_HAS_CUDA AND PMGPU_NVTX_INCLUDE)
  pmgpu_add_stand_in(nvtx_printer stand_ins/nvtx_printer.cpp ${PMGPU_NVTX_INCLUDE})
endif()

target_include_directories(pmgpu-tests PRIVATE . ${PROJECT_SOURCE_DIR})
target_link_libraries(pmgpu-tests PRIVATE
  pmgpu_bench pmgpu_pmem GTest::gtest PkgConfig::isal PkgConfig::zstd SQLite::SQLite3)
target_compile_definitions(pmgpu-tests PRIVATE PMGPU_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
pmgpu_set_flags(pmgpu-tests)
# The graph cases start it.
add_dependencies(pmgpu-tests pmgpu_cli)
set_target_properties(pmgpu-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 16)
# Optimising the tests themselves would only slow the build.
target_compile_options(pmgpu-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Og>)
gtest_discover_tests(pmgpu-tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)

# Quicker to build than all of them, for scripts/test.
if(PMGPU_SANITIZE STREQUAL "thread")
  add_executable(pmgpu-thread-tests EXCLUDE_FROM_ALL ${thread_tests})
  target_include_directories(pmgpu-thread-tests PRIVATE . ${PROJECT_SOURCE_DIR})
  target_link_libraries(pmgpu-thread-tests PRIVATE pmgpu_graph pmgpu_table pmgpu_pmem GTest::gtest)
  pmgpu_set_flags(pmgpu-thread-tests)
  set_target_properties(pmgpu-thread-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 6)
endif()

add_subdirectory(fuzz)

add_test(NAME programs
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} cpu)
add_test(NAME programs_on_gpu
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} gpu)
set_tests_properties(programs_on_gpu PROPERTIES SKIP_RETURN_CODE 77)
