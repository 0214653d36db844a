#include "access/checkpoint/checkpoint_layout.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

bool suits(const ArrayRecord& array, const CheckpointBuffer& buffer) {
  return array.dtype == buffer.dtype && array.shape == buffer.shape;
}

bool suits(const SaveRecords& save, const CheckpointBuffers& buffers) {
  return std::ranges::equal(save.arrays, buffers, [](const auto& array, const auto& buffer) {
    return array.first == buffer.first && suits(array.second, buffer.second);
  });
}

bool is_read(const Store& store, const ArrayRecord& array) {
  const auto extents = array.extents();
  return std::any_of(array.reservations.begin(), array.reservations.end(),
                     [](const Reservation& reservation) { return reservation.use_count() > 1; }) ||
         std::any_of(extents.begin(), extents.end(), [&](Extent extent) {
           return store.medium().locks().held_by_others(extent).has_value();
         });
}

bool is_writable(const Store& store, const ArrayRecord& array) {
  return !array.slide && !store.medium().bad_blocks().first_in(array.on_medium(array.all_blocks()));
}

void commit_checkpoint(Store& store, const std::string& name, SaveRecords current,
                       std::optional<SaveRecords> older) {
  Catalog next = *store.catalog();
  next.objects[name] = make_checkpoint(std::move(current), std::move(older));
  store.commit(std::move(next));
}

std::optional<SaveRecords> commit_without_spare(Store& store, const std::string& name) {
  const auto last = find_checkpoint(store, name);
  auto spare = last ? older_save_of(*last) : std::nullopt;
  if (spare) commit_checkpoint(store, name, current_save_of(*last), std::nullopt);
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

std::uint64_t step_of(const Attributes& attributes, const std::string& name) {
  std::uint64_t step = 0;
  if (const auto found = attributes.find("step"); found != attributes.end()) {
    const char* const end = found->second.data() + found->second.size();
    const auto [stop, error] = std::from_chars(found->second.data(), end, step);
    if (error == std::errc() && stop == end) return step;
  }
  fail(Errc::damaged,
       "checkpoint {} has no step number, as after going back to a save that recorded none; read "
       "its arrays, by `load` in Python or as a group's in C++, and save them with their step",
       quote(name));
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

std::optional<SaveRecords> find_spare(const Store& store, const std::string& name,
                                      const CheckpointBuffers& buffers) {
  const auto last = find_checkpoint(store, name);
  auto spare = last ? older_save_of(*last) : std::nullopt;
  if (spare && !suits(*spare, buffers)) spare.reset();
  return spare;
}

bool trusts_last_save(Store& store, const std::string& name) {
  const auto last = find_checkpoint(store, name);
  const auto digests = last ? current_save_of(*last).digests : std::nullopt;
  return !digests || store.trust().since(digests->id).has_value();
}

LastSave verify_last_save(const std::shared_ptr<Store>& store, const std::string& name,
                          const RunSteps& run) {
  const Trust::Time start = store->trust().now();
  const auto checkpoint = find_checkpoint(*store, name);
  if (!checkpoint) return LastSave::whole;
  const SaveRecords last = current_save_of(*checkpoint);
  if (are_whole(store, name, last.arrays, run)) {
    if (last.digests) store->trust().grant(last.digests->id, start);
    return LastSave::whole;
  }
  const auto older = older_save_of(*checkpoint);
  return older && are_whole(store, name, older->arrays, run) ? LastSave::damaged_after_a_whole_one
                                                             : LastSave::damaged;
}

std::optional<SaveRecords> take_spare(Store& store, const std::string& name,
                                      const CheckpointBuffers& buffers) {
  const auto writer = store.lock_writer();
  auto spare = commit_without_spare(store, name);
  if (!spare || !suits(*spare, buffers)) return std::nullopt;
  // A reader that has it locked it before the commit that made it the spare.
  for (const auto& [member, array] : spare->arrays) {
    if (is_read(store, array) || !is_writable(store, array)) return std::nullopt;
  }
  return spare;
}

void commit_save(Store& store, const std::string& name, SaveRecords save, Kept kept) {
  const auto writer = store.lock_writer();
  const auto last = find_checkpoint(store, name);
  std::optional<SaveRecords> older;
  if (last && kept == Kept::last) older = current_save_of(*last);
  if (last && kept == Kept::older) older = older_save_of(*last);
  commit_checkpoint(store, name, std::move(save), std::move(older));
}

}  // namespace pmgpu::detail
