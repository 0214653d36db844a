pmgpu_add_layer(formats
  SOURCES adjacency.cpp byte_stream.cpp cells.cpp declared_graph.cpp decoders.cpp dimacs.cpp
          edge_attributes.cpp edge_columns.cpp edge_dialect.cpp edge_doubts.cpp fields.cpp
          file_type.cpp graph_export.cpp graph_import.cpp graph_input.cpp konect.cpp line_reader.cpp
          matrix_market.cpp metis.cpp numbered_edges.cpp tabular_edges.cpp text_output.cpp
          vertex_list.cpp vertex_values.cpp
  USES graph
  LIBRARIES PkgConfig::isal PkgConfig::zstd)
