set(choosing processor/job_scale.cpp processor/processor_choice.cpp)
set(processors access)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(gpu
    SOURCES *.cpp *.cu
    EXCEPT ${choosing}
    USES access
    LIBRARIES ${CMAKE_DL_LIBS})
  target_link_libraries(pmgpu_gpu PUBLIC CUDA::cudart_static)
  target_compile_definitions(pmgpu_gpu PUBLIC PMGPU_HAS_CUDA)
  list(APPEND processors gpu)
endif()
pmgpu_add_layer(processors SOURCES ${choosing} USES ${processors})
