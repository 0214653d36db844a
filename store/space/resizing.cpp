#include "store/space/resizing.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/space/packer.hpp"

namespace pmgpu::detail {
namespace {

/// `change` returns the size that the namespace is to have.
SpaceReport change_space(const std::shared_ptr<Store>& store,
                         const std::function<std::uint64_t(SpaceReport&)>& change) {
  const Store::TransactionLock transaction_lock(store);
  const auto writer = store->lock_writer();
  SpaceReport report{.size_before = store->superblock().size, .warnings = store->info().warnings};
  const std::uint64_t size = change(report);
  if (size != store->superblock().size) store->commit(*store->catalog(), size);
  report.size = store->superblock().size;
  store->allocator().trim(report.size);
  if (store->medium().resizable() && store->medium().size() > report.size) {
    report.warnings.push_back(
        fmt::format("a reader holds the end of {}; the first writer after it gives that space back",
                    quote(store->name())));
  }
  return report;
}

void require_room_at(Store& store, std::uint64_t size) {
  const std::uint64_t least = store.info().used + (2 * store.superblock().catalog_extent(0).bytes);
  if (least > size) {
    fail(Errc::no_space, "{} is too full to shrink to {}: it needs {}; remove objects first",
         quote(store.name()), format_size(size),
         exact_size(round_up(least, store.medium().size_unit())));
  }
  if (store.medium().locks().held_by_others({size, kLargestSize - size})) {
    fail(Errc::busy, "{} cannot shrink to {} while a reader holds arrays past that; close it first",
         quote(store.name()), format_size(size));
  }
}

/// Returns the size that the namespace then needs.
std::uint64_t pack_within(const std::shared_ptr<Store>& store, std::uint64_t size,
                          const Progress& progress, SpaceReport& report) {
  Packer packer(store, progress, report);
  packer.clear_past(size);
  if (packer.size_needed() > size) packer.close_gaps();
  return packer.size_needed();
}

}  // namespace

SpaceReport compact_store(const std::shared_ptr<Store>& store, const Progress& progress) {
  return change_space(store, [&](SpaceReport& report) {
    Packer packer(store, progress, report);
    packer.close_gaps();
    return store->medium().resizable() ? packer.size_needed() : report.size_before;
  });
}

SpaceReport resize_store(const std::shared_ptr<Store>& store, std::uint64_t size,
                         const Progress& progress) {
  Medium& medium = store->medium();
  if (size == 0 && medium.resizable()) {
    fail(Errc::invalid_argument, "{} is a file, which has no largest size; give one",
         quote(store->name()));
  }
  size = choose_size(medium, size);
  std::uint64_t needed = 0;
  SpaceReport done = change_space(store, [&](SpaceReport& report) {
    if (size >= report.size_before) {
      store->allocator().grow(size);
      medium.reserve({0, size});
      return size;
    }
    require_room_at(*store, size);
    needed = pack_within(store, size, progress, report);
    return needed <= size ? size : report.size_before;
  });
  if (needed <= size) return done;
  if (!done.skipped.empty()) {
    const Skipped& first = done.skipped.front();
    fail(first.code, "{} cannot shrink to {}, since {} cannot be moved: {}", quote(store->name()),
         format_size(size), quote(first.name), first.reason);
  }
  fail(Errc::no_space, "{} cannot shrink to {}: packed, with its smallest gaps, it needs {}",
       quote(store->name()), format_size(size), exact_size(needed));
}

}  // namespace pmgpu::detail
