pmgpu_add_layer(table_core
  SOURCES scan/array_source.cpp storage/block_encoder.cpp values/calendar.cpp compile/codegen.cpp storage/column_cursor.cpp compile/dataflow.cpp
          storage/dictionary.cpp results/group_parts.cpp scan/group_store.cpp storage/layout.cpp lineitem.cpp compile/plan.cpp
          query_engine.cpp results/results.cpp scan/scanner_cpu.cpp storage/segment_builder.cpp results/shard_results.cpp
          compile/syntax.cpp table.cpp scan/table_source.cpp storage/table_writer.cpp compile/terms.cpp compile/tokens.cpp values/values.cpp
  USES access)
set(backends table_core)
if(PMGPU_HAS_CUDA)
  pmgpu_add_layer(table_cuda SOURCES scan/scanner_gpu.cu USES table_core gpu)
  list(APPEND backends table_cuda)
endif()
pmgpu_add_layer(table SOURCES storage/column_map.cpp query.cpp USES ${backends} processors)
