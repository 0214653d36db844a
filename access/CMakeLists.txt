pmgpu_add_layer(access
  SOURCES array_map.cpp array_reader.cpp array_writer.cpp checkpoint_layout.cpp
          checkpoint_slot.cpp checkpointer.cpp cpu_capturer.cpp cpu_processor.cpp edited_map.cpp
          host_memory.cpp lane.cpp leased_ring.cpp paged_array.cpp paging_service.cpp
          part_reader.cpp path_choice.cpp persist_service.cpp processor.cpp read_plan.cpp
          ring_service.cpp row_access.cpp row_source.cpp row_space.cpp streaming.cpp transfer.cpp
          update_logs.cpp views.cpp windows.cpp
  USES store nvme)
if(PMGPU_HAS_CUFILE)
  target_sources(pmgpu_access PRIVATE p2p.cpp p2p_lane.cpp)
  target_link_libraries(pmgpu_access PUBLIC pmgpu_cufile)
else()
  target_sources(pmgpu_access PRIVATE p2p_missing.cpp)
endif()
