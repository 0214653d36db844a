pmgpu_add_layer(formats
  SOURCES adjacency.cpp array_export.cpp array_import.cpp byte_stream.cpp cells.cpp csv_cells.cpp
          csv_dialect.cpp csv_export.cpp csv_import.cpp csv_reader.cpp csv_records.cpp
          csv_survey.cpp csv_tally.cpp declared_graph.cpp decoders.cpp dimacs.cpp
          edge_attributes.cpp edge_columns.cpp edge_dialect.cpp edge_doubts.cpp fields.cpp
          file_type.cpp graph_export.cpp graph_import.cpp graph_input.cpp input_file.cpp konect.cpp
          line_reader.cpp matrix_market.cpp metis.cpp npy.cpp numbered_edges.cpp python_literal.cpp
          records.cpp safetensors.cpp tabular_edges.cpp text_output.cpp vertex_list.cpp
          vertex_values.cpp
          comment_header.cpp comment_marks.cpp edge_sample.cpp
          csv_quoting.cpp
          output_file.cpp
  USES graph table
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::isal PkgConfig::zstd)
