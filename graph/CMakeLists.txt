pmgpu_add_layer(graph_core
  SOURCES traverse/arc_scan.cpp build/arc_sorter.cpp algorithms/engines_cpu.cpp generate/generator_cpu.cpp graph.cpp build/graph_builder.cpp
          build/graph_writer.cpp build/id_map.cpp layout.cpp build/light_lists.cpp build/list_encoder.cpp build/list_index.cpp
          build/list_writer.cpp build/name_map.cpp vertex_budget.cpp build/vertex_census.cpp vertex_lookup.cpp
  USES access
  LIBRARIES PkgConfig::highway)
set(backends graph_core)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(graph_cuda SOURCES algorithms/engines_gpu.cu generate/generator_gpu.cu USES graph_core gpu)
  list(APPEND backends graph_cuda)
endif()
pmgpu_add_layer(graph
  SOURCES algorithms/components.cpp dispatch.cpp generate/generate.cpp algorithms/graph_algorithm.cpp graph_map.cpp algorithms/pagerank.cpp
          algorithms/rank_checkpoint.cpp algorithms/searches.cpp
  USES ${backends} processors)
