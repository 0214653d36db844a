#include "store/logs/log_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "store/logs/frames.hpp"
#include "store/logs/log_change.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kShortestSlab = 64_KiB;
/// Writing a longer one twice would cost more than a commit.
constexpr std::uint64_t kLongestFrame = 256_KiB;
/// A slab has no parity, so it takes no records for longer than this.
constexpr std::chrono::seconds kSlabLife{60};

}  // namespace

void require_free_for_log(Store& store, std::string_view name) {
  store.require_writable();
  if (!Writer::is_on_this_thread(store)) return;
  fail(Errc::busy, "log {} cannot be changed from within another change to {}", quote(name),
       quote(store.name()));
}

LogWriter::~LogWriter() {
  if (!has_appended_) return;
  try {
    require_free_for_log(*store_, key_.name);
    const Interruptible paused(nullptr);
    const Writer writer(*store_);
    if (key_.find_in(*store_->catalog())->slab() == nullptr) return;
    {
      LogChange change(writer, key_.name);
      change.settle();
      change.commit();
    }
    writer.trim();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer settles it
  }
}

std::uint64_t LogWriter::append(std::span<const RecordView> records) {
  require_free_for_log(*store_, key_.name);
  has_appended_ = true;
  if (frame_bytes(records) > kLongestFrame) return write(records);

  // One thread writes for all that have come while the one before did.
  Request own{records};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&own);
  served_.wait(lock, [&] { return own.first || own.error || !is_serving_; });
  if (!own.first && !own.error) {
    const std::vector<Request*> requests = std::exchange(waiting_, {});
    is_serving_ = true;
    lock.unlock();
    serve(requests);
  }
  if (own.error) std::rethrow_exception(own.error);
  return own.first.value_or(0);
}

void LogWriter::serve(std::span<Request* const> requests) noexcept {
  std::uint64_t next = 0;
  std::exception_ptr error;
  try {
    const Interruptible paused(nullptr);  // the others have not been interrupted
    std::vector<RecordView> all;
    for (const Request* const request : requests)
      all.insert(all.end(), request->records.begin(), request->records.end());
    next = write(all);
  } catch (...) {
    error = std::current_exception();
  }
  const std::scoped_lock guard(mutex_);
  for (Request* const request : requests) {
    request->first = std::exchange(next, next + request->records.size());
    request->error = error;
  }
  is_serving_ = false;
  served_.notify_all();
}

std::uint64_t LogWriter::write(std::span<const RecordView> records) {
  const std::uint64_t bytes = frame_bytes(records);
  const auto to_slab = [&] { return bytes <= kLongestFrame ? write_frame(records) : std::nullopt; };
  if (const auto first = to_slab()) return *first;
  const Writer writer(*store_);
  // Another handle may have opened a slab meanwhile, or may fill this one's.
  do {
    if (const auto first = to_slab()) return *first;
  } while (bytes <= kLongestFrame && renew_slab(writer, bytes));
  static_cast<void>(key_.find_in(*store_->catalog()));
  LogChange change(writer, key_.name);
  const std::uint64_t first = change.settle(records);
  change.commit();
  return first;
}

std::optional<std::uint64_t> LogWriter::write_frame(std::span<const RecordView> records) {
  // It keeps the slab's space. If the log is removed from now on, this append came just before.
  const auto log = key_.find_in(*store_->catalog());
  const ArrayRecord* const slab = log->slab();
  const auto open = slab != nullptr ? store_->open_slabs().find(slab->id) : nullptr;
  if (!open) return std::nullopt;
  const std::scoped_lock guard(open->writing);
  store_->require_writable();
  const SlabEnd end = open->end;
  const bool is_old = end.records > 0 && store_->trust().now() - open->opened > kSlabLife;
  if (open->is_settled || is_old || frame_bytes(records) > slab->bytes - end.bytes)
    return std::nullopt;
  const std::vector<std::byte> frame = encode_frame(slab->slab, end.bytes, end.records, records);
  // Whether a frame that failed is there cannot be told, so no other may follow it.
  store_->or_fail_for_good([&] {
    for (const unsigned device : slab->devices())
      store_->devices().medium(device).write(slab->data_offset_on(device) + end.bytes, frame);
    store_->sync(slab->devices());
  });
  open->end = {static_cast<std::uint32_t>(end.bytes + frame.size()),
               static_cast<std::uint32_t>(end.records + records.size())};
  return open->first + end.records;
}

bool LogWriter::renew_slab(const Writer& writer, std::uint64_t next_frame) {
  // A log that is seldom written to keeps short ones.
  std::uint64_t wanted = next_frame;
  if (const ArrayRecord* const slab = key_.find_in(*store_->catalog())->slab()) {
    if (const auto open = store_->open_slabs().find(slab->id)) wanted += open->end.load().bytes;
  }
  try {
    LogChange change(writer, key_.name);
    change.settle();
    change.open_slab(std::clamp<std::uint64_t>(std::bit_ceil(wanted), kShortestSlab, kLongestSlab));
    change.commit();
    return true;
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || store_->has_failed()) throw;
    return false;
  }
}

}  // namespace pmgpu::detail
