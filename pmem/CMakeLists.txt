pmgpu_add_layer(pmem
  SOURCES mapped_medium.cpp pmem2_mapping.cpp probe.cpp
  USES base
  LIBRARIES PkgConfig::pmem2)
