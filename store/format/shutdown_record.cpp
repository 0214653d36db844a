#include "store/format/shutdown_record.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {
namespace {

/// As it is stored, at the start of its block.
struct StoredShutdown {
  std::uint32_t checksum = 0;
  std::uint32_t modules = 0;
  std::uint64_t count = 0;
  std::uint32_t has_writer = 0;
  std::uint32_t in_doubt = 0;

  [[nodiscard]] std::uint32_t checksum_with(const Uuid& uuid) const {
    return crc32c(std::as_bytes(std::span(this, 1)).subspan(sizeof checksum), crc32c(uuid));
  }
};

std::uint32_t modules_of(const ShutdownCount& count) {
  return crc32c(std::as_bytes(std::span(count.modules)));
}

StoredShutdown load_shutdown(Medium& medium, const Uuid& uuid) {
  for (const std::uint64_t offset : kShutdownRecordOffsets) {
    StoredShutdown stored;
    if (try_read(medium, offset, std::as_writable_bytes(std::span(&stored, 1))) &&
        stored.checksum == stored.checksum_with(uuid)) {
      return stored;
    }
  }
  return {};
}

}  // namespace

void ShutdownRecord::open(Mode mode) {
  const StoredShutdown last = load_shutdown(medium_, uuid_);
  if (mode == Mode::write || last.has_writer != 0) now_ = medium_.shutdown_count();
  // On other modules it is a copy, and their count says nothing about it.
  in_doubt_ =
      last.in_doubt != 0 || (last.has_writer != 0 && now_ && last.modules == modules_of(*now_) &&
                             last.count != now_->count);
  if (mode == Mode::write && now_) store(true);
}

void ShutdownRecord::close() {
  if (!noted_writer_) return;
  medium_.deep_flush({kShutdownRecordOffsets[0], kBlockBytes});  // for the data
  store(false);
}

void ShutdownRecord::clear_doubt() {
  if (std::exchange(in_doubt_, false)) store(noted_writer_);
}

void ShutdownRecord::store(bool has_writer) {
  StoredShutdown stored{.modules = now_ ? modules_of(*now_) : 0,
                        .count = now_ ? now_->count : 0,
                        .has_writer = has_writer ? 1U : 0U,
                        .in_doubt = in_doubt_ ? 1U : 0U};
  stored.checksum = stored.checksum_with(uuid_);
  Page page{};
  std::memcpy(page.data(), &stored, sizeof stored);
  for (const std::uint64_t offset : kShutdownRecordOffsets) {
    medium_.reserve({offset, kBlockBytes});
    medium_.write(offset, page);
    sync_();
    medium_.deep_flush({offset, kBlockBytes});
  }
  noted_writer_ = has_writer;
}

void ShutdownRecords::watch(Medium& medium, Mode mode) {
  const std::scoped_lock guard(mutex_);
  records_.try_emplace(&medium, medium, uuid_, sync_).first->second.open(mode);
}

void ShutdownRecords::forget(const Medium& medium) {
  const std::scoped_lock guard(mutex_);
  records_.erase(&medium);
}

void ShutdownRecords::close() {
  const std::scoped_lock guard(mutex_);
  for (auto& [medium, record] : records_) record.close();
}

bool ShutdownRecords::data_is_in_doubt() const {
  const std::scoped_lock guard(mutex_);
  return std::ranges::any_of(records_,
                             [](const auto& entry) { return entry.second.data_is_in_doubt(); });
}

void ShutdownRecords::clear_doubt() {
  const std::scoped_lock guard(mutex_);
  for (auto& [medium, record] : records_) record.clear_doubt();
}

}  // namespace pmgpu::detail
