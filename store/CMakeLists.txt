pmgpu_add_layer(store
  SOURCES allocator.cpp array.cpp array_copy.cpp array_edit.cpp array_uses.cpp batch.cpp catalog.cpp
          changes.cpp check.cpp checksum_cache.cpp checksum_table.cpp draft_array.cpp
          draft_claim.cpp edit.cpp
          edit_memory.cpp formatting.cpp free_space.cpp locking.cpp maintenance.cpp media.cpp
          namespace.cpp object_copy.cpp packer.cpp patches.cpp redo_log.cpp resizing.cpp revisions.cpp
          older_save.cpp save_check.cpp
          sealing.cpp shutdown_record.cpp slide.cpp snapshot.cpp store.cpp stored_array.cpp
          superblock.cpp transaction.cpp view_locks.cpp
          array_versions.cpp array_writes.cpp changes_in_place.cpp committed_view.cpp draft_log.cpp
          log_index.cpp log_region.cpp read_gate.cpp
  USES base
  LIBRARIES pmgpu_nvme pmgpu_pmem)
