#include "pmem/pmem2_mapping.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "pmem/pmem2_owned.hpp"

// Only libpmem2 1.12 and 1.13 have it, in a header that needs a library which Debian lacks.
extern "C" [[gnu::weak]] int pmem2_config_set_vdm(pmem2_config* config, struct vdm* mover);

namespace pmgpu::detail {
namespace {

/// Otherwise libpmem2 makes a data mover for each map, which takes one of the process's 1,024
/// thread keys. Once they run out, unmapping deletes keys of other libraries. Only the asynchronous
/// calls, which are not used here, look into a mover, so any address will do.
int forgo_data_mover(pmem2_config* config) {
  static char none = 0;
  if (pmem2_config_set_vdm == nullptr) return 0;
  return pmem2_config_set_vdm(config, reinterpret_cast<vdm*>(&none));
}

}  // namespace

PersistentMapping map_with_libpmem2(const File& file, Extent extent, Mode mode,
                                    std::uint64_t alignment) {
  const auto check = [&](int status) {
    if (status != 0) fail(Errc::io, "cannot map {}: {}", quote(file.name()), pmem2_errormsg());
  };
  const Extent wide = extent.widened(alignment);
  Pmem2Source source;
  Pmem2Owned<pmem2_config, pmem2_config_delete> config;
  check(pmem2_source_from_fd(&source.pointer, file.descriptor()));
  check(pmem2_config_new(&config.pointer));
  check(pmem2_config_set_required_store_granularity(config.pointer, PMEM2_GRANULARITY_PAGE));
  check(forgo_data_mover(config.pointer));
  check(pmem2_config_set_offset(config.pointer, wide.offset));
  check(pmem2_config_set_length(config.pointer, wide.bytes));
  check(pmem2_config_set_protection(
      config.pointer, mode == Mode::write ? PMEM2_PROT_READ | PMEM2_PROT_WRITE : PMEM2_PROT_READ));
  auto map = std::make_shared<Pmem2Owned<pmem2_map, pmem2_map_delete>>();
  check(pmem2_map_new(&map->pointer, config.pointer, source.pointer));

  PersistentMapping result;
  // At page granularity libpmem2 persists by msync and aborts if that fails, so it is not asked.
  const pmem2_granularity granularity = pmem2_map_get_store_granularity(map->pointer);
  if (granularity != PMEM2_GRANULARITY_PAGE) {
    result.durability =
        granularity == PMEM2_GRANULARITY_BYTE ? Durability::fence : Durability::cache_flush;
    result.copy_and_persist = pmem2_get_memcpy_fn(map->pointer);
    result.persist = pmem2_get_persist_fn(map->pointer);
    result.flush = pmem2_get_flush_fn(map->pointer);
    result.drain = pmem2_get_drain_fn(map->pointer);
    result.handle = map->pointer;
  }
  auto* base = static_cast<std::byte*>(pmem2_map_get_address(map->pointer));
  result.memory = std::make_shared<Mapping>(
      std::span(base + (extent.offset - wide.offset), extent.bytes), mode,
      [owner = std::move(map), pages = std::span(base, wide.bytes)]() mutable {
        depopulate_pages(pages);
        owner.reset();
      });
  return result;
}

void PersistentMapping::deep_flush(Extent part) const {
  // It fails where this user may not ask for it, and the stores are then as safe as any others.
  if (handle != nullptr) pmem2_deep_flush(handle, &memory->bytes()[part.offset], part.bytes);
}

}  // namespace pmgpu::detail
