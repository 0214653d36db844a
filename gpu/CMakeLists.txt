set(processors access)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(gpu
    SOURCES kernels/checksum_kernel.cu kernels/copy_kernel.cu processor/cuda_calls.cpp gpu.cpp gpu_batch.cpp
            gpu_checkpoint.cpp processor/gpu_copier.cpp gpu_edits.cpp gpu_paged.cpp processor/gpu_processor.cpp
            gpu_rows.cpp gpu_transfers.cpp processor/registration.cpp kernels/row_kernels.cu kernels/sort_kernels.cu
            processor/device_scope.cpp
    USES access
    LIBRARIES ${CMAKE_DL_LIBS})
  target_link_libraries(pmgpu_gpu PUBLIC CUDA::cudart_static)
  target_compile_definitions(pmgpu_gpu PUBLIC PMGPU_HAS_CUDA)
  list(APPEND processors gpu)
endif()
pmgpu_add_layer(processors SOURCES processor/processor_choice.cpp USES ${processors})
