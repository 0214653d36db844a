pmgpu_add_layer(table_core
  SOURCES array_source.cpp block_encoder.cpp calendar.cpp codegen.cpp column_cursor.cpp dataflow.cpp
          dictionary.cpp group_parts.cpp group_store.cpp layout.cpp lineitem.cpp plan.cpp
          query_engine.cpp results.cpp scanner_cpu.cpp segment_builder.cpp shard_results.cpp
          syntax.cpp table.cpp table_source.cpp table_writer.cpp terms.cpp tokens.cpp values.cpp
  USES access)
set(backends table_core)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(table_cuda SOURCES scanner_gpu.cu USES table_core gpu)
  list(APPEND backends table_cuda)
endif()
pmgpu_add_layer(table SOURCES column_map.cpp query.cpp USES ${backends} processors)
