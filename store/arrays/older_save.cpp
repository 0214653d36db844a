#include "store/arrays/older_save.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kDigests = "digests";
constexpr std::string_view kSpareDigests = "spare.digests";
constexpr std::string_view kSparePrefix = "spare/";
constexpr const char* kStepAttribute = "step";

std::optional<std::string> step_in(const Attributes& attributes) {
  const auto found = attributes.find(kStepAttribute);
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

bool is_read(const Writer& writer, const ArrayRecord& array) {
  // In this order, since the first lets go of what readers no longer keep.
  return std::ranges::any_of(array.runs(), [&](Extent run) { return writer.is_held(run); }) ||
         std::any_of(array.reservations.begin(), array.reservations.end(),
                     [](const Reservation& reservation) { return reservation.use_count() > 1; });
}

bool is_writable(const Store& store, const ArrayRecord& array) {
  return !array.slide && !store.medium_of(array).bad_blocks().first_in(
                             hull_of(array.on_medium(array.all_blocks()), array.parity()));
}

}  // namespace

SaveRecords current_save_of(const ObjectRecord& checkpoint) {
  SaveRecords save{.arrays = checkpoint.arrays, .step = step_in(checkpoint.attributes)};
  if (const auto digests = checkpoint.aside.find(kDigests); digests != checkpoint.aside.end())
    save.digests = digests->second;
  return save;
}

std::optional<SaveRecords> older_save_of(const ObjectRecord& object) {
  if (object.kind != kCheckpointKind || object.layout_version != kCheckpointLayout) return {};
  const auto digests = object.aside.find(kSpareDigests);
  if (digests == object.aside.end()) return {};
  SaveRecords save{.digests = digests->second, .step = step_in(digests->second.attributes)};
  save.digests->attributes.clear();
  for (const auto& [key, array] : object.aside) {
    if (key.starts_with(kSparePrefix)) save.arrays.emplace(key.substr(kSparePrefix.size()), array);
  }
  return save;
}

std::shared_ptr<ObjectRecord> make_checkpoint(SaveRecords current,
                                              std::optional<SaveRecords> older) {
  auto object = std::make_shared<ObjectRecord>(ObjectRecord{.kind = std::string(kCheckpointKind),
                                                            .layout_version = kCheckpointLayout,
                                                            .arrays = std::move(current.arrays)});
  if (current.step) object->attributes[kStepAttribute] = *current.step;
  if (current.digests) object->aside.emplace(kDigests, std::move(*current.digests));
  if (!older || !older->digests) return object;
  if (older->step) older->digests->attributes[kStepAttribute] = *older->step;
  object->aside.emplace(kSpareDigests, std::move(*older->digests));
  for (auto& [member, array] : older->arrays)
    object->aside.emplace(std::string(kSparePrefix) + member, std::move(array));
  return object;
}

std::shared_ptr<const ObjectRecord> find_checkpoint(const Store& store, const std::string& name) {
  auto found = store.catalog()->object(name);
  if (!found) return nullptr;
  if (found->kind != kCheckpointKind) {
    fail(Errc::wrong_type, "{} is of kind {}, not a checkpoint; remove it, or use another name",
         quote(name), quote(found->kind));
  }
  if (found->layout_version != kCheckpointLayout) {
    fail(Errc::unsupported_format, "checkpoint {} has layout version {}, not {}; upgrade pmgpu",
         quote(name), found->layout_version, kCheckpointLayout);
  }
  return found;
}

std::optional<SaveRecords> find_spare(const Store& store, const std::string& name) {
  const auto checkpoint = find_checkpoint(store, name);
  auto spare = checkpoint ? older_save_of(*checkpoint) : std::nullopt;
  if (!spare) return spare;
  // A save goes to one copy, and its commit makes the others.
  const DeviceSet& devices = store.devices();
  for (auto& [member, array] : spare->arrays) {
    const DeviceMask durable = array.devices() & devices.durable();
    if (array.devices() && !durable) return std::nullopt;
    if (durable) array.keep_only(DeviceMask::of(devices.fastest(durable)));
  }
  return spare;
}

std::optional<SaveRecords> take_spare(Store& store, const std::string& name) {
  const Writer writer(store);
  auto spare = find_spare(store, name);
  if (!spare) return std::nullopt;
  SaveRecords current = current_save_of(*find_checkpoint(store, name));
  writer.commit({.objects = {{name, make_checkpoint(std::move(current))}}});
  // A reader that has it pinned a commit before the one that made it the spare.
  for (const auto& [member, array] : spare->arrays) {
    if (is_read(writer, array) || !is_writable(store, array)) return std::nullopt;
  }
  return spare;
}

void commit_save(Store& store, const std::string& name, SaveRecords save, Kept kept) {
  const Writer writer(store);
  const auto last = find_checkpoint(store, name);
  std::optional<SaveRecords> older;
  if (last && kept == Kept::last) older = current_save_of(*last);
  if (last && kept == Kept::older) older = older_save_of(*last);
  writer.commit({.objects = {{name, make_checkpoint(std::move(save), std::move(older))}}});
}

std::string describe_step(const SaveRecords& save) {
  return save.step ? "of step " + *save.step : "whose step was not recorded";
}

}  // namespace pmgpu::detail
