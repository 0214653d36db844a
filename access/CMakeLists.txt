pmgpu_add_layer(access
  SOURCES maps/array_map.cpp transfer/array_reader.cpp transfer/array_writer.cpp checkpoint/checkpoint_layout.cpp
          checkpoint/checkpoint_slot.cpp checkpoint/checkpointer.cpp checkpoint/cpu_capturer.cpp processor/cpu_processor.cpp maps/edited_map.cpp
          processor/host_memory.cpp paths/staging_buffer.cpp services/kernel_ring.cpp maps/paged_array.cpp services/paging_service.cpp
          windows/part_reader.cpp paths/path_choice.cpp services/persist_service.cpp processor/processor.cpp transfer/read_plan.cpp
          services/ring_service.cpp rows/row_access.cpp rows/row_source.cpp rows/row_space.cpp windows/streaming.cpp transfer/transfer.cpp
          rows/update_logs.cpp maps/views.cpp windows/windows.cpp
  USES store nvme)
if(PMGPU_HAS_CUFILE)
  target_sources(pmgpu_access PRIVATE paths/p2p.cpp paths/p2p_buffer.cpp)
  target_link_libraries(pmgpu_access PUBLIC pmgpu_cufile)
else()
  target_sources(pmgpu_access PRIVATE paths/p2p_missing.cpp)
endif()
