#include "store/sharing/array_uses.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

ArrayUses::MapUse ArrayUses::begin_map(const std::string& name, std::uint64_t id) {
  std::unique_lock lock(mutex_);
  Uses& uses = arrays_[id];
  auto edit = uses.edit.lock();
  const bool changing =
      mode_ == Mode::read ? !locks_.try_lock(use_lock(id), Mode::read) : uses.changes > 0 && !edit;
  if (changing) {
    forget_if_unused(id);
    fail<ArrayError>(Errc::busy,
                     "array {} is being changed in place; map it once that edit or batch is over",
                     quote(name));
  }
  const auto place = uses.maps.insert(uses.maps.end(), edit != nullptr);
  lock.unlock();
  return {Token(this,
                [this, id, place](const void*) {
                  const std::scoped_lock guard(mutex_);
                  arrays_[id].maps.erase(place);
                  forget_if_unused(id);
                }),
          std::move(edit)};
}

ArrayUses::Token ArrayUses::begin_change(const std::string& name, std::uint64_t id) {
  std::unique_lock lock(mutex_);
  Uses& uses = arrays_[id];
  if (std::find(uses.maps.begin(), uses.maps.end(), false) != uses.maps.end()) {
    fail<ArrayIsMapped>(
        Errc::busy,
        "array {} is mapped for reading in this process; close that map, or map an edit instead",
        quote(name));
  }
  if (!locks_.try_lock(use_lock(id), Mode::write)) {
    forget_if_unused(id);
    fail<ArrayIsMapped>(
        Errc::busy,
        "array {} is mapped by a reader, in this process or another; wait until it closes the map",
        quote(name));
  }
  ++uses.changes;
  lock.unlock();
  return {this, [this, id](const void*) {
            const std::scoped_lock guard(mutex_);
            if (--arrays_[id].changes == 0) locks_.unlock(use_lock(id));
            forget_if_unused(id);
          }};
}

void ArrayUses::forget_if_unused(std::uint64_t id) {
  const Uses& uses = arrays_[id];
  if (!uses.maps.empty() || uses.changes > 0) return;
  if (mode_ == Mode::read) locks_.unlock(use_lock(id));
  arrays_.erase(id);
}

void ArrayUses::set_edit(std::uint64_t id, const std::shared_ptr<ArrayEdit>& edit) {
  const std::scoped_lock guard(mutex_);
  Uses& uses = arrays_.at(id);
  uses.edit = edit;
  std::fill(uses.maps.begin(), uses.maps.end(), false);
}

std::shared_ptr<ArrayEdit> ArrayUses::edit_of(std::uint64_t id) const {
  const std::scoped_lock guard(mutex_);
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : found->second.edit.lock();
}

}  // namespace pmgpu::detail
