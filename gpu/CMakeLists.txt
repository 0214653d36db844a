if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(gpu
    SOURCES checksum_kernel.cu cuda_calls.cpp gpu.cpp gpu_processor.cpp registration.cpp
    USES access)
  target_link_libraries(pmgpu_gpu PUBLIC CUDA::cudart_static)
  target_compile_definitions(pmgpu_gpu PUBLIC PMGPU_HAS_CUDA)
endif()
