#include "store/sharing/view_locks.hpp"

#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

namespace {

std::vector<Extent> space_locks_of(const ArrayRecord& array) {
  std::vector<Extent> ranges;
  for_each_copy(array, [&](const ArrayRecord& copy) {
    for (const Extent extent : copy.extents()) ranges.push_back(space_lock(extent));
  });
  return ranges;
}

}  // namespace

ViewLocks::ViewLocks(const DeviceSet& devices) : locks_(devices.open_more_locks()) {
  if (!locks_->try_lock(kReaderLock, Mode::read)) {
    fail(Errc::busy, "{} is being formatted or destroyed", quote(devices.name()));
  }
}

ViewLocks::Token ViewLocks::keep_space(const std::string& name, const ArrayRecord& array) {
  auto tokens = std::make_shared<std::vector<Token>>();
  for (const Extent range : space_locks_of(array)) tokens->push_back(lock(name, range));
  return tokens;
}

ViewLocks::Token ViewLocks::keep_space_for_children(const std::string& name,
                                                    const ArrayRecord& array) {
  // The second ends first, while the first still keeps the descriptor.
  return std::make_shared<std::pair<Token, Token>>(keep_space(name, array),
                                                   locks_->pass_to_children(space_locks_of(array)));
}

ViewLocks::Token ViewLocks::keep_contents(const std::string& name, const ArrayRecord& array) {
  return lock(name, use_lock(array.id));
}

ViewLocks::Token ViewLocks::lock(const std::string& name, Extent range) {
  {
    const std::scoped_lock guard(mutex_);
    if (!holders_.contains(range.offset) && !locks_->try_lock(range, Mode::read)) {
      fail(Errc::busy, "array {} is being changed in place; view it once that is over, or copy it",
           quote(name));
    }
    ++holders_[range.offset];
  }
  return {this, [self = shared_from_this(), range](const void*) {
            if (self->locks_->lost()) return;
            const std::scoped_lock guard(self->mutex_);
            if (--self->holders_[range.offset] > 0) return;
            self->holders_.erase(range.offset);
            self->locks_->unlock(range);
          }};
}

}  // namespace pmgpu::detail
