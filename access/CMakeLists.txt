pmgpu_add_layer(access
  SOURCES array_map.cpp cpu_processor.cpp host_memory.cpp path_choice.cpp windows.cpp
  USES store)
