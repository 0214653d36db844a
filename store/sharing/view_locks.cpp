#include "store/sharing/view_locks.hpp"

#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

ViewLocks::ViewLocks(const Medium& medium) : locks_(medium.open_more_locks()) {
  if (!locks_->try_lock(kReaderLock, Mode::read)) {
    fail(Errc::busy, "{} is being formatted or destroyed", quote(medium.name()));
  }
}

ViewLocks::Token ViewLocks::keep_space(const std::string& name, const ArrayRecord& array) {
  auto tokens = std::make_shared<std::vector<Token>>();
  for (const Extent extent : array.extents()) tokens->push_back(lock(name, extent));
  return tokens;
}

ViewLocks::Token ViewLocks::keep_space_for_children(const std::string& name,
                                                    const ArrayRecord& array) {
  // The second ends first, while the first still keeps the descriptor.
  return std::make_shared<std::pair<Token, Token>>(keep_space(name, array),
                                                   locks_->pass_to_children(array.extents()));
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
