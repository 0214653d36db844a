find_package(GTest REQUIRED)
find_package(SQLite3 REQUIRED)
include(GoogleTest)

set(needs_cufile access/paths/p2p_test.cpp gpu/real_cufile_test.cpp nvme/cufile_test.cpp)
pmgpu_glob(support support/*.cpp)
pmgpu_glob(host_tests *_test.cpp EXCEPT gpu/*.cpp ${needs_cufile})
add_executable(pmgpu-tests main.cpp ${support} ${host_tests})
if(PMGPU_HAS_CUDA)
  pmgpu_glob(gpu_tests gpu/*_test.cpp gpu/*_test.cu EXCEPT ${needs_cufile})
  target_sources(pmgpu-tests PRIVATE ${gpu_tests})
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
  target_sources(pmgpu-tests PRIVATE ${needs_cufile})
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

# Those in which threads meet, which are quicker to build than all.
if(PMGPU_SANITIZE STREQUAL "thread")
  pmgpu_glob(thread_tests access/checkpoint/*.cpp access/records/*.cpp access/rows/*.cpp
    access/services/*.cpp
    access/live_reader_test.cpp access/power_loss_test.cpp access/processor/context*_test.cpp
    base/threads/*.cpp formats/text/*.cpp
    graph/algorithms/engines_test.cpp store/*_threads_test.cpp table/scan/groups_test.cpp)
  add_executable(pmgpu-thread-tests EXCLUDE_FROM_ALL main.cpp ${support} ${thread_tests})
  target_include_directories(pmgpu-thread-tests PRIVATE . ${PROJECT_SOURCE_DIR})
  target_link_libraries(pmgpu-thread-tests PRIVATE pmgpu_formats pmgpu_pmem GTest::gtest)
  pmgpu_set_flags(pmgpu-thread-tests)
  set_target_properties(pmgpu-thread-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 6)
endif()

add_subdirectory(fuzz)

add_test(NAME programs
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} cpu)
add_test(NAME programs_on_gpu
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} gpu)
set_tests_properties(programs_on_gpu PROPERTIES SKIP_RETURN_CODE 77)
