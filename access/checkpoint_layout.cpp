#include "access/checkpoint_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kCheckpointKind = "checkpoint";
constexpr std::uint32_t kCheckpointLayout = 1;
constexpr std::string_view kDigests = "digests";
constexpr std::string_view kSpareDigests = "spare.digests";
constexpr std::string_view kSparePrefix = "spare/";

bool suits(const ArrayRecord& array, const CheckpointBuffer& buffer) {
  return array.dtype == buffer.dtype && array.shape == buffer.shape;
}

bool is_read(const Store& store, const ArrayRecord& array) {
  const auto extents = array.extents();
  return std::any_of(array.leases.begin(), array.leases.end(),
                     [](const Lease& lease) { return lease.use_count() > 1; }) ||
         std::any_of(extents.begin(), extents.end(), [&](Extent extent) {
           return store.medium().locks().held_by_others(extent).has_value();
         });
}

bool is_writable(const Store& store, const ArrayRecord& array) {
  return !array.slide && !store.medium().bad_blocks().first_in(array.on_medium(array.all_blocks()));
}

std::optional<SlotRecords> commit_without_spare(Store& store, const std::string& name) {
  const auto last = find_checkpoint(store, name);
  if (!last || !last->aside.contains(kSpareDigests)) return std::nullopt;
  SlotRecords spare;
  auto object = std::make_shared<ObjectRecord>(*last);
  for (auto& [key, array] : std::exchange(object->aside, {})) {
    if (key == kSpareDigests) {
      spare.digests = std::move(array);
    } else if (key.starts_with(kSparePrefix)) {
      spare.arrays.emplace(key.substr(kSparePrefix.size()), std::move(array));
    } else {
      object->aside.emplace(key, std::move(array));
    }
  }
  Catalog next = *store.catalog();
  next.objects[name] = std::move(object);
  store.commit(std::move(next));
  return spare;
}

}  // namespace

std::shared_ptr<const ObjectRecord> find_checkpoint(const Store& store, const std::string& name) {
  const auto catalog = store.catalog();
  const auto found = catalog->objects.find(name);
  if (found == catalog->objects.end()) return nullptr;
  if (found->second->kind != kCheckpointKind) {
    fail(Errc::wrong_type, "{} is of kind {}, not a checkpoint; remove it, or use another name",
         quote(name), quote(found->second->kind));
  }
  if (found->second->layout_version != kCheckpointLayout) {
    fail(Errc::unsupported_format, "checkpoint {} has layout version {}, not {}; upgrade pmgpu",
         quote(name), found->second->layout_version, kCheckpointLayout);
  }
  return found->second;
}

std::uint64_t step_of(const ObjectRecord& checkpoint, const std::string& name) {
  std::uint64_t step = 0;
  if (const auto found = checkpoint.attributes.find("step"); found != checkpoint.attributes.end()) {
    const char* const end = found->second.data() + found->second.size();
    const auto [stop, error] = std::from_chars(found->second.data(), end, step);
    if (error == std::errc() && stop == end) return step;
  }
  fail(Errc::damaged, "checkpoint {} has no step number", quote(name));
}

void require_buffers(const ArrayRecords& arrays, const CheckpointBuffers& buffers,
                     const std::string& name) {
  for (const auto& [member, buffer] : buffers) {
    const auto found = arrays.find(member);
    if (found == arrays.end()) {
      fail(Errc::not_found, "checkpoint {} holds no buffer {}", quote(name), quote(member));
    }
    if (suits(found->second, buffer)) continue;
    fail(Errc::wrong_type, "checkpoint {} holds {} as {} {}, not as {} {}", quote(name),
         quote(member), to_string(found->second.dtype), found->second.shape,
         to_string(buffer.dtype), buffer.shape);
  }
}

std::optional<SlotRecords> take_spare(Store& store, const std::string& name,
                                      const CheckpointBuffers& buffers) {
  const auto writer = store.lock_writer();
  auto spare = commit_without_spare(store, name);
  if (!spare || spare->arrays.size() != buffers.size()) return std::nullopt;
  // A reader that has it locked it before the commit that made it the spare.
  for (const auto& [member, array] : spare->arrays) {
    const auto buffer = buffers.find(member);
    if (buffer == buffers.end() || !suits(array, buffer->second) || is_read(store, array) ||
        !is_writable(store, array)) {
      return std::nullopt;
    }
  }
  return spare;
}

void commit_slot(Store& store, const std::string& name, std::uint64_t step, SlotRecords slot,
                 Predecessor predecessor) {
  const auto writer = store.lock_writer();
  auto object =
      std::make_shared<ObjectRecord>(ObjectRecord{.kind = std::string(kCheckpointKind),
                                                  .layout_version = kCheckpointLayout,
                                                  .attributes = {{"step", std::to_string(step)}},
                                                  .arrays = std::move(slot.arrays)});
  object->aside.emplace(kDigests, std::move(slot.digests));
  const auto last = find_checkpoint(store, name);
  if (predecessor == Predecessor::kept_as_spare && last && last->aside.contains(kDigests)) {
    object->aside.emplace(kSpareDigests, last->aside.find(kDigests)->second);
    for (const auto& [member, array] : last->arrays) {
      object->aside.emplace(std::string(kSparePrefix) + member, array);
    }
  }
  Catalog next = *store.catalog();
  next.objects[name] = std::move(object);
  store.commit(std::move(next));
}

}  // namespace pmgpu::detail
