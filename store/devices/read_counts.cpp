#include "store/devices/read_counts.hpp"

#include <fcntl.h>

#include <utility>
#include <vector>

#include <pmgpu/error.hpp>

#include "base/checksum/checksum.hpp"
#include "base/os/range_locks.hpp"
#include "base/os/state_folder.hpp"

namespace pmgpu::detail {
namespace {

constexpr double kSecondsBetweenSaves = 30;

/// The file is these, end to end.
struct StoredCount {
  std::uint64_t key;
  std::uint64_t bytes;
};

}  // namespace

std::uint64_t ReadCounts::key_of(std::string_view array_name) {
  return (array_name.size() << 32U) | crc32c(std::as_bytes(std::span(array_name)));
}

std::filesystem::path ReadCounts::file() const {
  const std::filesystem::path folder = state_folder();
  return folder.empty() ? folder : folder / "reads" / uuid_;
}

void ReadCounts::add(std::string_view array_name, std::uint64_t bytes) {
  std::unique_lock lock(mutex_);
  unsaved_[key_of(array_name)] += bytes;
  if (since_saving_.seconds() < kSecondsBetweenSaves) return;
  since_saving_ = {};
  lock.unlock();
  save();
}

void ReadCounts::save() {
  std::unique_lock lock(mutex_);
  if (unsaved_.empty()) return;
  lock.unlock();
  merge(1);
}

ReadCounts::Counts ReadCounts::take() { return merge(2); }

void ReadCounts::remove() const {
  std::error_code ignored;
  std::filesystem::remove(file(), ignored);
}

ReadCounts::Counts ReadCounts::merge(std::uint64_t divisor) {
  std::unique_lock lock(mutex_);
  Counts counts = std::exchange(unsaved_, {});
  lock.unlock();
  try {
    std::error_code ignored;
    std::filesystem::create_directories(file().parent_path(), ignored);
    const File saved = File::open(file(), O_RDWR | O_CREAT);
    const FileLocks locks(saved, Mode::write);
    // A reader never waits for a program that has stalled.
    for (const Stopwatch waiting; !locks.try_lock({0, 1}, Mode::write);) {
      if (waiting.seconds() > 0.05) return counts;
    }
    std::vector<StoredCount> stored(saved.size() / sizeof(StoredCount));
    saved.read(0, std::as_writable_bytes(std::span(stored)));
    for (const auto [key, bytes] : stored) counts[key] += bytes;
    stored.clear();
    for (const auto& [key, bytes] : counts) {
      if (bytes >= divisor) stored.push_back({key, bytes / divisor});
    }
    saved.write(0, std::as_bytes(std::span(stored)));
    saved.truncate(std::span(stored).size_bytes());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): they are only advice
  }
  return counts;
}

}  // namespace pmgpu::detail
