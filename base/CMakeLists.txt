pmgpu_add_layer(base
  SOURCES *.cpp
  LIBRARIES OpenMP::OpenMP_CXX PkgConfig::blkid PkgConfig::isal Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(pmgpu_base PUBLIC fmt::fmt)

if(PMGPU_HAS_CUDA)
  find_path(PMGPU_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(PMGPU_NVTX_INCLUDE)
    target_include_directories(pmgpu_base SYSTEM PRIVATE ${PMGPU_NVTX_INCLUDE})
    target_compile_definitions(pmgpu_base PRIVATE PMGPU_HAS_NVTX)
  endif()
endif()
