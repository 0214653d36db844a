pmgpu_add_layer(store
  SOURCES allocator.cpp array.cpp catalog.cpp changes.cpp check.cpp checksum_table.cpp
          draft_array.cpp draft_claim.cpp formatting.cpp free_space.cpp media.cpp namespace.cpp
          snapshot.cpp store.cpp stored_array.cpp superblock.cpp transaction.cpp
  USES base
  LIBRARIES pmgpu_nvme pmgpu_pmem)
