pmgpu_add_layer(access
  SOURCES *.cpp
  EXCEPT paths/p2p*.cpp
  USES store nvme)
if(PMGPU_HAS_CUFILE)
  target_sources(pmgpu_access PRIVATE paths/p2p.cpp paths/p2p_buffer.cpp)
  target_link_libraries(pmgpu_access PUBLIC pmgpu_cufile)
else()
  target_sources(pmgpu_access PRIVATE paths/p2p_missing.cpp)
endif()
