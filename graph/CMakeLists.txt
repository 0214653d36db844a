set(core algorithms/engines_cpu.cpp build/*.cpp generate/generator_cpu.cpp graph.cpp layout.cpp
         traverse/*.cpp vertex_*.cpp)
pmgpu_add_layer(graph_core SOURCES ${core} USES access LIBRARIES PkgConfig::highway)
set(backends graph_core)

if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(graph_cuda SOURCES *.cu USES graph_core gpu)
  list(APPEND backends graph_cuda)
endif()

pmgpu_add_layer(graph SOURCES *.cpp EXCEPT ${core} USES ${backends} processors)
