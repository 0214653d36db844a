pmgpu_add_layer(graph_core
  SOURCES arc_scan.cpp arc_sorter.cpp engines_cpu.cpp generator_cpu.cpp graph.cpp graph_builder.cpp
          graph_writer.cpp id_map.cpp layout.cpp light_lists.cpp list_encoder.cpp list_index.cpp
          list_writer.cpp name_map.cpp vertex_budget.cpp vertex_census.cpp vertex_lookup.cpp
  USES access
  LIBRARIES PkgConfig::highway)
set(backends graph_core)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(graph_cuda SOURCES engines_gpu.cu generator_gpu.cu USES graph_core gpu)
  list(APPEND backends graph_cuda)
endif()
pmgpu_add_layer(graph
  SOURCES components.cpp dispatch.cpp generate.cpp graph_algorithm.cpp graph_map.cpp pagerank.cpp
          rank_checkpoint.cpp searches.cpp
  USES ${backends} processors)
