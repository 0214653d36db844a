pmgpu_add_layer(nvme
  SOURCES disk.cpp disk_medium.cpp page_cache.cpp uring.cpp volatility.cpp
  USES base
  LIBRARIES PkgConfig::uring)

if(PMGPU_HAS_CUFILE)
  pmgpu_add_layer(cufile
    SOURCES cufile_channel.cpp cufile_driver.cpp
    USES base
    LIBRARIES ${CMAKE_DL_LIBS})
  target_include_directories(pmgpu_cufile SYSTEM PUBLIC
    ${PMGPU_CUFILE_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(pmgpu_cufile
    PUBLIC PMGPU_HAS_CUFILE PRIVATE PMGPU_CUFILE_LIBRARY="${PMGPU_CUFILE_LIBRARY}")
endif()
