pmgpu_add_layer(nvme SOURCES file_medium.cpp USES base)
