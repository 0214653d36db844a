pmgpu_add_layer(base
  SOURCES budget.cpp bulk_io.cpp checksum.cpp digest.cpp enum_names.cpp error.cpp file.cpp
          file_backed_medium.cpp interruption.cpp mapping.cpp medium.cpp numa.cpp other_users.cpp
          parallel.cpp range_locks.cpp signatures.cpp sizes.cpp spool.cpp sysfs.cpp text.cpp trace.cpp
          temp_folder.cpp
          workers.cpp
          file_extents.cpp lock_reach.cpp mounts.cpp reserving.cpp
  LIBRARIES OpenMP::OpenMP_CXX PkgConfig::blkid PkgConfig::isal Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(pmgpu_base PUBLIC fmt::fmt)

if(PMGPU_HAS_CUDA)
  find_path(PMGPU_NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(PMGPU_NVTX_INCLUDE)
    target_include_directories(pmgpu_base SYSTEM PRIVATE ${PMGPU_NVTX_INCLUDE})
    target_compile_definitions(pmgpu_base PRIVATE PMGPU_HAS_NVTX)
  endif()
endif()
