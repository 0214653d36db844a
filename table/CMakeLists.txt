set(entry_points query.cpp storage/column_map.cpp)
pmgpu_add_layer(table_core SOURCES *.cpp EXCEPT ${entry_points} USES access)
set(backends table_core)

if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(table_cuda SOURCES *.cu USES table_core gpu)
  list(APPEND backends table_cuda)
endif()

pmgpu_add_layer(table SOURCES ${entry_points} USES ${backends} processors)
