# This folder also builds by itself, against an installed pmgpu.
cmake_minimum_required(VERSION 3.25)
project(pmgpu_examples LANGUAGES CXX)

if(NOT TARGET pmgpu::pmgpu)
  find_package(pmgpu REQUIRED)
endif()

set(sources graph_search.cpp table_query.cpp)
if(pmgpu_HAS_CUDA)
  enable_language(CUDA)
  list(APPEND sources bank_batch.cu column_histogram.cu embeddings.cu k_core.cu kernel_fill.cu
       log_exchange.cu named_objects.cu offload.cu solver.cu stream_sum.cu thrust_sum.cu)
endif()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE pmgpu::pmgpu)
  if(COMMAND pmgpu_set_flags)
    pmgpu_set_flags(example_${name})
  endif()
endforeach()
