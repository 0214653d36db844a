pmgpu_add_layer(formats
  SOURCES adjacency.cpp byte_stream.cpp cells.cpp declared_graph.cpp decoders.cpp dimacs.cpp
          edge_columns.cpp edge_doubts.cpp fields.cpp file_type.cpp graph_export.cpp
          graph_import.cpp graph_input.cpp konect.cpp line_reader.cpp matrix_market.cpp metis.cpp
          name_dialect.cpp named_edges.cpp numbered_edges.cpp text_output.cpp vertex_list.cpp
          vertex_values.cpp
  USES graph
  LIBRARIES PkgConfig::isal PkgConfig::zstd)
