#include "store/space/resizing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/membership.hpp"
#include "store/format/formatting.hpp"
#include "store/space/packer.hpp"

namespace pmgpu::detail {
namespace {

/// `change` returns the size that a device is to have.
SpaceReport change_space(
    const std::shared_ptr<Store>& store, DeviceMask devices,
    const std::function<std::uint64_t(const Writer&, unsigned device, SpaceReport&)>& change) {
  const TransactionLock transaction_lock(*store);
  const std::scoped_lock no_drafts(store->drafting());
  const Writer writer(*store);
  SpaceReport report{.warnings = store->info().warnings};
  for (const unsigned device : devices) report.size_before += writer.size(device);
  for (const unsigned device : devices) {
    const std::uint64_t size = writer.resize(device, change(writer, device, report));
    report.size += size;
    const Medium& medium = store->devices().own(device);
    if (!medium.resizable() || medium.size() <= size) continue;
    report.warnings.push_back(
        fmt::format("a reader holds the end of {}; the first writer after it gives that space back",
                    quote(medium.name())));
  }
  return report;
}

void require_room_at(const Writer& writer, unsigned device, std::uint64_t size) {
  const Store& store = *writer.store();
  const auto catalog = store.catalog();
  std::uint64_t least = writer.packed_size(device);
  for_each_stored_array(*catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.capacity > 0 && array.devices() == DeviceMask::of(device))
      least -= array.stored_bytes() - array.without_slack().stored_bytes();
  });
  if (least > size) {
    fail(Errc::no_space, "{} is too full to shrink to {}: it needs {}; remove {} first",
         quote(store.name()), format_size(size),
         exact_size(round_up(least, store.devices().own(device).size_unit())),
         store.catalog()->snapshots.named().empty() ? "objects" : "objects and snapshots");
  }
  const Extent past{start_of_device(device) + size, kLargestSize - size};
  const auto is_read_past_it = [&](const ArrayKey& key) {
    const ArrayRecord array = catalog->at(key).only_on(DeviceMask::of(device));
    return array.devices() && array.place().end() > past.offset && writer.is_read(key, device);
  };
  if (writer.is_held(past) || std::ranges::any_of(catalog->keys(), is_read_past_it)) {
    fail(Errc::busy, "{} cannot shrink to {} while a reader holds arrays past that; close it first",
         quote(store.name()), format_size(size));
  }
}

/// That by which it was opened.
unsigned named_device(const Store& store) {
  const DeviceSet& devices = store.devices();
  const unsigned device =
      devices.known().count() == 1 ? devices.home() : find_device(store, store.name());
  if (!devices.present().has(device))
    throw Error(Errc::device_missing, store.describe_fault(device));
  return device;
}

}  // namespace

SpaceReport compact_store(const std::shared_ptr<Store>& store, const Progress& progress) {
  return change_space(store, store->devices().present(),
                      [&](const Writer& writer, unsigned device, SpaceReport& report) {
                        Packer packer(writer, device, progress, report);
                        packer.drop_slack();
                        packer.close_gaps();
                        return store->devices().own(device).resizable() ? writer.size_needed(device)
                                                                        : writer.size(device);
                      });
}

SpaceReport resize_store(const std::shared_ptr<Store>& store, std::uint64_t size,
                         const Progress& progress) {
  const unsigned named = named_device(*store);
  const Medium& medium = store->devices().own(named);
  if (size == 0 && medium.resizable()) {
    fail(Errc::invalid_argument, "{} is a file, which has no largest size; give one",
         quote(store->name()));
  }
  size = choose_size(medium, size);
  std::uint64_t needed = 0;
  SpaceReport done = change_space(store, DeviceMask::of(named),
                                  [&](const Writer& writer, unsigned device, SpaceReport& report) {
                                    if (size >= report.size_before) {
                                      writer.grow(device, size);
                                      return size;
                                    }
                                    require_room_at(writer, device, size);
                                    Packer packer(writer, device, progress, report);
                                    if (writer.packed_size(device) > size) packer.drop_slack();
                                    packer.clear_past(start_of_device(device) + size);
                                    if (writer.size_needed(device) > size) packer.close_gaps();
                                    needed = writer.size_needed(device);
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
