# What a program links: the public headers, and all layers as one archive. It is static because it
# must share the program's CUDA runtime, through which it learns of a launch that failed.
set(parts base pmem nvme cufile store access gpu processors graph_core graph_cuda graph table_core
          table_cuda table formats)
add_library(pmgpu STATIC)
add_library(pmgpu::pmgpu ALIAS pmgpu)
foreach(part IN LISTS parts)
  if(TARGET pmgpu_${part})
    target_sources(pmgpu PRIVATE $<TARGET_OBJECTS:pmgpu_${part}>)
    add_dependencies(pmgpu pmgpu_${part})
  endif()
endforeach()
set_target_properties(pmgpu PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(pmgpu INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(pmgpu INTERFACE cxx_std_20)

set(system_modules libpmem2 liburing libisal libhwy-contrib libhwy libzstd blkid)
pkg_check_modules(pmgpu_system REQUIRED QUIET IMPORTED_TARGET ${system_modules})
target_link_libraries(pmgpu PRIVATE
  PkgConfig::pmgpu_system fmt::fmt OpenMP::OpenMP_CXX Threads::Threads ${CMAKE_DL_LIBS})

if(PMGPU_HAS_CUDA)
  target_link_libraries(pmgpu INTERFACE CUDA::cudart_static)
  # CMake 3.25.1 has no cuda_std_20 to ask for.
  set(has_no_standard $<NOT:$<BOOL:$<TARGET_PROPERTY:CUDA_STANDARD>>>)
  target_compile_options(pmgpu INTERFACE
    $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>
    $<$<AND:$<COMPILE_LANGUAGE:CUDA>,${has_no_standard}>:-std=c++20>)
endif()
