pmgpu_add_layer(formats
  SOURCES byte_stream.cpp decoders.cpp depth_file.cpp edge_columns.cpp edge_list.cpp fields.cpp
          file_type.cpp graph_import.cpp line_reader.cpp
  USES graph
  LIBRARIES PkgConfig::isal PkgConfig::zstd)
