set(processors access)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(gpu
    SOURCES *.cpp *.cu
    EXCEPT processor/processor_choice.cpp
    USES access
    LIBRARIES ${CMAKE_DL_LIBS})
  target_link_libraries(pmgpu_gpu PUBLIC CUDA::cudart_static)
  target_compile_definitions(pmgpu_gpu PUBLIC PMGPU_HAS_CUDA)
  list(APPEND processors gpu)
endif()
pmgpu_add_layer(processors SOURCES processor/processor_choice.cpp USES ${processors})
