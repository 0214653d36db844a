# Every build compiles and lints the targets; only clang can link them.
add_library(pmgpu_fuzz_targets OBJECT file_targets.cpp main.cpp stored_targets.cpp)
target_include_directories(pmgpu_fuzz_targets PRIVATE ..)
target_link_libraries(pmgpu_fuzz_targets PUBLIC pmgpu_formats)
pmgpu_set_flags(pmgpu_fuzz_targets)

if(PMGPU_SANITIZE MATCHES "fuzzer")
  add_executable(pmgpu-fuzz)
  target_link_libraries(pmgpu-fuzz PRIVATE pmgpu_fuzz_targets)
  target_link_options(pmgpu-fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=crc32_iscsi)
endif()
