pmgpu_add_layer(base
  SOURCES budget.cpp medium/bulk_io.cpp checksum/checksum.cpp checksum/digest.cpp enum_names.cpp error.cpp os/file.cpp
          medium/file_backed_medium.cpp threads/interruption.cpp os/mapping.cpp medium/medium.cpp os/numa.cpp os/other_users.cpp
          threads/parallel.cpp os/range_locks.cpp os/signatures.cpp sizes.cpp os/spool.cpp os/sysfs.cpp text.cpp trace.cpp
          os/temp_folder.cpp
          threads/workers.cpp
          os/file_extents.cpp os/lock_reach.cpp os/mounts.cpp os/reserving.cpp
  LIBRARIES OpenMP::OpenMP_CXX PkgConfig::blkid PkgConfig::isal Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(pmgpu_base PUBLIC fmt::fmt)

if(PMGPU_HAS_CUDA)
  find_path(PMGPU_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(PMGPU_NVTX_INCLUDE)
    target_include_directories(pmgpu_base SYSTEM PRIVATE ${PMGPU_NVTX_INCLUDE})
    target_compile_definitions(pmgpu_base PRIVATE PMGPU_HAS_NVTX)
  endif()
endif()
