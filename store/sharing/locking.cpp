#include "store/sharing/locking.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

void lock_for(const Medium& medium, Mode mode) {
  if (medium.locks().try_lock(mode == Mode::write ? kWriterLock : kReaderLock, mode)) return;
  if (mode == Mode::read) {
    fail(Errc::busy, "{} is being formatted or destroyed", quote(medium.name()));
  }
  fail(Errc::busy,
       "{} is locked by another writer, in this process or another; wait for it to close, or open "
       "it for reading",
       quote(medium.name()));
}

void lock_out_everyone(const Medium& medium) {
  if (!medium.locks().try_lock(kWriterLock, Mode::write)) {
    fail(Errc::busy, "{} is in use by another writer; close that first", quote(medium.name()));
  }
  if (!medium.locks().try_lock(kReaderLock, Mode::write)) {
    fail(Errc::busy, "{} is open for reading; close its readers first", quote(medium.name()));
  }
}

}  // namespace pmgpu::detail
