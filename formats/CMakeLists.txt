pmgpu_add_layer(formats
  SOURCES graphs/adjacency.cpp arrays/array_export.cpp arrays/array_import.cpp files/byte_stream.cpp text/cells.cpp csv/csv_cells.cpp
          csv/csv_dialect.cpp csv/csv_export.cpp csv/csv_import.cpp csv/csv_reader.cpp text/csv_records.cpp
          csv/csv_survey.cpp csv/csv_tally.cpp graphs/declared_graph.cpp files/decoders.cpp graphs/dimacs.cpp
          graphs/edge_list/edge_attributes.cpp graphs/edge_list/edge_columns.cpp graphs/edge_list/edge_dialect.cpp graphs/edge_list/edge_doubts.cpp text/fields.cpp
          files/file_type.cpp graphs/graph_export.cpp graphs/graph_import.cpp graphs/graph_input.cpp files/input_file.cpp graphs/konect.cpp
          text/line_reader.cpp graphs/matrix_market.cpp graphs/metis.cpp arrays/npy.cpp graphs/edge_list/numbered_edges.cpp text/python_literal.cpp
          arrays/records.cpp arrays/safetensors.cpp graphs/edge_list/tabular_edges.cpp text/text_output.cpp graphs/vertex_list.cpp
          graphs/vertex_values.cpp
          graphs/edge_list/comment_header.cpp graphs/edge_list/comment_marks.cpp graphs/edge_list/edge_sample.cpp
          text/csv_quoting.cpp
          files/output_file.cpp
  USES graph table
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::zstd)
