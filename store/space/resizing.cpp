#include "store/space/resizing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/formatting.hpp"
#include "store/space/packer.hpp"

namespace pmgpu::detail {
namespace {

/// `change` returns the size that the namespace is to have.
SpaceReport change_space(const std::shared_ptr<Store>& store,
                         const std::function<std::uint64_t(const Writer&, SpaceReport&)>& change) {
  const TransactionLock transaction_lock(*store);
  const Writer writer(*store);
  const NamespaceInfo before = store->info();
  SpaceReport report{.size_before = before.size, .warnings = before.warnings};
  report.size = writer.resize(change(writer, report));
  if (store->medium().resizable() && store->medium().size() > report.size) {
    report.warnings.push_back(
        fmt::format("a reader holds the end of {}; the first writer after it gives that space back",
                    quote(store->name())));
  }
  return report;
}

void require_room_at(const Writer& writer, std::uint64_t size) {
  const Store& store = *writer.store();
  const auto catalog = store.catalog();
  std::uint64_t least = writer.packed_size();
  for_each_stored_array(*catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.capacity > 0) least -= array.stored_bytes() - array.without_slack().stored_bytes();
  });
  if (least > size) {
    fail(Errc::no_space, "{} is too full to shrink to {}: it needs {}; remove {} first",
         quote(store.name()), format_size(size),
         exact_size(round_up(least, store.medium().size_unit())),
         store.catalog()->snapshots.named().empty() ? "objects" : "objects and snapshots");
  }
  const auto is_read_past_it = [&](const ArrayKey& key) {
    const ArrayRecord& array = catalog->at(key);
    return array.place().end() > size && writer.is_read(key);
  };
  if (writer.is_held({size, kLargestSize - size}) ||
      std::ranges::any_of(catalog->keys(), is_read_past_it)) {
    fail(Errc::busy, "{} cannot shrink to {} while a reader holds arrays past that; close it first",
         quote(store.name()), format_size(size));
  }
}

}  // namespace

SpaceReport compact_store(const std::shared_ptr<Store>& store, const Progress& progress) {
  return change_space(store, [&](const Writer& writer, SpaceReport& report) {
    Packer packer(writer, progress, report);
    packer.drop_slack();
    packer.close_gaps();
    return store->medium().resizable() ? writer.size_needed() : report.size_before;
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
  SpaceReport done = change_space(store, [&](const Writer& writer, SpaceReport& report) {
    if (size >= report.size_before) {
      writer.grow(size);
      return size;
    }
    require_room_at(writer, size);
    Packer packer(writer, progress, report);
    if (writer.packed_size() > size) packer.drop_slack();
    packer.clear_past(size);
    if (writer.size_needed() > size) packer.close_gaps();
    needed = writer.size_needed();
    return needed <= size ? size : report.size_before;
  });
  if (needed <= size) return done;
  if (!done.skipped.empty()) {
    const Skipped& first = done.skipped.front();
    fail(first.code, "{} cannot shrink to {}, since {} cannot be moved: {}", quote(store->name()),
         format_size(size), quote(first.name), first.reason);
  }
  fail(Errc::no_space, "{} cannot shrink to {}: packed, {}, it needs {}", quote(store->name()),
       format_size(size),
       store->catalog()->snapshots.named().empty() ? "with its smallest gaps"
                                                   : "around what its snapshots keep",
       exact_size(needed));
}

}  // namespace pmgpu::detail
