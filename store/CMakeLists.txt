pmgpu_add_layer(store
  SOURCES space/allocator.cpp arrays/array.cpp upkeep/array_copy.cpp in_place/array_edit.cpp sharing/array_uses.cpp in_place/batch.cpp format/catalog.cpp
          commit/changes.cpp upkeep/check.cpp arrays/checksum_cache.cpp format/checksum_table.cpp commit/draft_array.cpp
          commit/draft_claim.cpp in_place/edit.cpp
          in_place/edit_memory.cpp format/formatting.cpp space/free_space.cpp sharing/locking.cpp upkeep/maintenance.cpp media.cpp
          namespace.cpp upkeep/object_copy.cpp space/packer.cpp in_place/patches.cpp in_place/redo_log.cpp space/resizing.cpp sharing/revisions.cpp
          arrays/older_save.cpp arrays/save_check.cpp
          in_place/sealing.cpp format/shutdown_record.cpp space/slide.cpp format/stored_state.cpp store.cpp arrays/stored_array.cpp
          format/superblock.cpp commit/transaction.cpp sharing/view_locks.cpp
          sharing/array_versions.cpp in_place/array_writes.cpp commit/changes_in_place.cpp sharing/committed_view.cpp in_place/draft_log.cpp
          in_place/log_index.cpp in_place/log_region.cpp sharing/read_gate.cpp
  USES base
  LIBRARIES pmgpu_nvme pmgpu_pmem)
