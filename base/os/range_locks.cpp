#include "base/os/range_locks.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<FileLocks*> owners;
  /// What children get, each with the descriptor that has it here.
  std::list<std::pair<int, std::vector<Extent>>> passed_on;
  std::map<int, int> for_the_child;  // during a fork, by that descriptor
};

Registry& registry() {
  // Never destroyed: a namespace in a static variable may outlive it.
  static auto* const kInstance = new Registry;
  return *kInstance;
}

struct flock describe(Extent range, short type) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(range.offset);
  lock.l_len = static_cast<off_t>(range.bytes);
  return lock;
}

// The child's locks are taken before the fork, so that there is no moment without them.
void before_fork() {
  Registry& all = registry();
  all.mutex.lock();
  for (const auto& [descriptor, ranges] : all.passed_on) {
    const auto [own, is_new] = all.for_the_child.try_emplace(descriptor);
    if (is_new)
      own->second = open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), O_RDONLY | O_CLOEXEC);
    for (const Extent range : ranges) {
      struct flock lock = describe(range, F_RDLCK);
      fcntl(own->second, F_OFD_SETLK, &lock);
    }
  }
}

void after_fork_in_parent() {
  for (const auto& [descriptor, own] : std::exchange(registry().for_the_child, {})) close(own);
  registry().mutex.unlock();
}

File open_for_locks(const File& file, Mode mode) {
  if (mode == Mode::read) return file.reopen(O_RDONLY);
  if (!S_ISBLK(file.status().st_mode)) return file.reopen(O_RDWR);
  try {
    return file.reopen(O_RDWR | O_EXCL);
  } catch (const Error& error) {
    if (error.code() != Errc::busy) throw;
    fail(Errc::busy,
         "{} is in use: it is mounted, is part of a RAID set or volume, or is locked by another "
         "writer",
         quote(file.name()));
  }
}

}  // namespace

FileLocks::FileLocks(const File& file, Mode mode) : name_(file.name()) {
  [[maybe_unused]] static const int kHandlers =
      pthread_atfork(before_fork, after_fork_in_parent, &FileLocks::close_all_in_child);
  // Unlike a lock, a claim on a block device lasts until every copy of its descriptor is closed, so
  // that of a writer that has gone may linger in a child that has only just been started. The tries
  // are counted and not timed, since whatever delays this thread may delay the child too.
  for (int tries = 1;; ++tries) {
    try {
      // Opened under the mutex, so that no fork falls between opening and registering.
      const std::scoped_lock guard(registry().mutex);
      File own = open_for_locks(file, mode);
      registry().owners.insert(this);
      descriptor_ = own.release();
      return;
    } catch (const Error& error) {
      if (error.code() != Errc::busy || tries == 100) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

FileLocks::~FileLocks() {
  const std::scoped_lock guard(registry().mutex);
  registry().owners.erase(this);
  if (lost()) return;
  // A child that was just forked may not have closed its copy yet, so closing is not enough.
  unlock({});  // to the kernel, a length of 0 is everything
  close(descriptor_);
}

void FileLocks::close_all_in_child() {
  for (FileLocks* owner : registry().owners) {
    if (!owner->lost()) close(std::exchange(owner->descriptor_, -1));
  }
  registry().passed_on.clear();
  registry().for_the_child.clear();
  registry().mutex.unlock();
}

std::shared_ptr<const void> FileLocks::pass_to_children(std::vector<Extent> ranges) const {
  auto& passed_on = registry().passed_on;
  std::unique_lock lock(registry().mutex);
  const auto place = passed_on.emplace(passed_on.end(), descriptor_, std::move(ranges));
  lock.unlock();
  return {this, [this, place](const void*) {
            const std::scoped_lock guard(registry().mutex);
            if (!lost()) registry().passed_on.erase(place);
          }};
}

bool FileLocks::try_lock(Extent range, Mode mode) const {
  struct flock lock = describe(range, mode == Mode::write ? F_WRLCK : F_RDLCK);
  if (fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  fail_system(errno, "lock", name_);
}

void FileLocks::unlock(Extent range) const noexcept {
  struct flock lock = describe(range, F_UNLCK);
  fcntl(descriptor_, F_OFD_SETLK, &lock);
}

std::optional<Extent> FileLocks::find_obstacle(Extent range, Mode mode) const {
  struct flock lock = describe(range, mode == Mode::write ? F_WRLCK : F_RDLCK);
  if (fcntl(descriptor_, F_OFD_GETLK, &lock) != 0) fail_system(errno, "test the locks of", name_);
  if (lock.l_type == F_UNLCK) return std::nullopt;
  const auto start = static_cast<std::uint64_t>(lock.l_start);
  const bool endless = lock.l_len == 0;
  return Extent{start, endless ? kLargestSize : static_cast<std::uint64_t>(lock.l_len)};
}

}  // namespace pmgpu::detail
