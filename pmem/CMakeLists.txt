pmgpu_add_layer(pmem
  SOURCES mapped_medium.cpp nvdimm_health.cpp pmem2_mapping.cpp probe.cpp
  USES base
  LIBRARIES PkgConfig::pmem2)

# Apart, since only the command line needs it.
pmgpu_add_layer(devices
  SOURCES device_guards.cpp device_list.cpp device_plan.cpp devices.cpp ndctl_bus.cpp nvdimm_setup.cpp
  USES pmem
  LIBRARIES PkgConfig::ndctl)
