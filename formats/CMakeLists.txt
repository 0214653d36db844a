pmgpu_add_layer(formats
  SOURCES *.cpp
  USES graph table
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::zstd)
