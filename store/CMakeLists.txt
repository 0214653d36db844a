pmgpu_add_layer(store
  SOURCES *.cpp
  USES base
  LIBRARIES pmgpu_nvme pmgpu_pmem)
