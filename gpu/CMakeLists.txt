set(processors access)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(gpu
    SOURCES checksum_kernel.cu copy_kernel.cu cuda_calls.cpp gpu.cpp gpu_batch.cpp
            gpu_checkpoint.cpp gpu_copier.cpp gpu_edits.cpp gpu_paged.cpp gpu_processor.cpp
            gpu_rows.cpp gpu_transfers.cpp registration.cpp row_kernels.cu sort_kernels.cu
            device_scope.cpp
    USES access
    LIBRARIES ${CMAKE_DL_LIBS})
  target_link_libraries(pmgpu_gpu PUBLIC CUDA::cudart_static)
  target_compile_definitions(pmgpu_gpu PUBLIC PMGPU_HAS_CUDA)
  list(APPEND processors gpu)
endif()
pmgpu_add_layer(processors SOURCES processor_choice.cpp USES ${processors})
