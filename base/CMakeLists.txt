pmgpu_add_layer(base
  SOURCES budget.cpp checksum.cpp enum_names.cpp error.cpp file.cpp file_backed_medium.cpp
          mapping.cpp parallel.cpp range_locks.cpp sizes.cpp spool.cpp text.cpp
  LIBRARIES OpenMP::OpenMP_CXX PkgConfig::isal Threads::Threads)
target_link_libraries(pmgpu_base PUBLIC fmt::fmt)
