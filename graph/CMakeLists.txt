pmgpu_add_layer(graph_core
  SOURCES arc_sorter.cpp bfs_cpu.cpp generator_cpu.cpp graph.cpp graph_builder.cpp graph_writer.cpp
          id_map.cpp layout.cpp list_encoder.cpp list_index.cpp list_writer.cpp
  USES access)
set(backends graph_core)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(graph_cuda SOURCES bfs_gpu.cu generator_gpu.cu USES graph_core gpu)
  list(APPEND backends graph_cuda)
endif()
pmgpu_add_layer(graph SOURCES bfs.cpp dispatch.cpp generate.cpp USES ${backends})
