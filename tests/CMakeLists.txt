find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(pmgpu-tests main.cpp
  access/host_memory_test.cpp access/map_test.cpp access/windows_test.cpp
  base/base_test.cpp
  bench/suite_test.cpp
  formats/edge_list_test.cpp
  graph/bfs_test.cpp graph/builder_test.cpp graph/public_data_test.cpp
  pmem/probe_test.cpp
  store/damage_test.cpp store/namespace_test.cpp store/power_loss_test.cpp store/sharing_test.cpp
  store/space_test.cpp
  support/graphs.cpp support/media.cpp support/support.cpp
  tools/cli_test.cpp)
if(PMGPU_HAS_CUDA)
  target_sources(pmgpu-tests PRIVATE bench/depth_check_test.cpp gpu/map_test.cu)
endif()
target_include_directories(pmgpu-tests PRIVATE .)
target_link_libraries(pmgpu-tests PRIVATE
  pmgpu_bench pmgpu_pmem GTest::gtest PkgConfig::isal PkgConfig::zstd)
pmgpu_set_flags(pmgpu-tests)
set_target_properties(pmgpu-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 14)
# Optimising the tests themselves would only slow the build.
target_compile_options(pmgpu-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Og>)
gtest_discover_tests(pmgpu-tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)

add_test(NAME programs
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} cpu)
add_test(NAME programs_on_gpu
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} gpu)
set_tests_properties(programs_on_gpu PROPERTIES SKIP_RETURN_CODE 77)
