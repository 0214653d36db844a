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

}  // namespace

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

std::optional<SaveRecords> if_suited(std::optional<SaveRecords> save,
                                     const CheckpointBuffers& buffers) {
  const auto match = [](const auto& array, const auto& buffer) {
    return array.first == buffer.first && suits(array.second, buffer.second);
  };
  if (save && !std::ranges::equal(save->arrays, buffers, match)) save.reset();
  return save;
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

}  // namespace pmgpu::detail
