#include "store/logs/log_writer.hpp"

#include <algorithm>
#include <bit>
#include <shared_mutex>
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

/// Exact up to kLongestFrame.
std::uint64_t short_frame_bytes(std::span<const NewRecord> records) {
  return frame_bytes(records.first(std::min(records.size(), kLongestFrame / kRecordAlignment)));
}

}  // namespace

void require_free_for_log(Store& store, std::string_view name) {
  store.require_writable();
  if (!Writer::is_on_this_thread(store)) return;
  fail(Errc::busy, "{} cannot be changed from within another change to {}", quote(name),
       quote(store.name()));
}

LogWriter::~LogWriter() {
  if (last_slab_ == 0) return;
  try {
    require_free_for_log(*store_, key_.name);
    const Interruptible paused(nullptr);
    const Writer writer(*store_);
    const auto slabs = store_->catalog()->slabs();
    if (const std::string* const name = slabs.find(last_slab_.load())) settle_log(writer, *name);
    writer.trim();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer settles it
  }
}

std::uint64_t LogWriter::append(std::span<const NewRecord> records, const RecordSource& source) {
  require_free_for_log(*store_, key_.name);
  if (source.fill) return write_filled(records, source);
  if (short_frame_bytes(records) > kLongestFrame) return write(records, source);

  // One thread writes for all that have come while the one before did.
  Request own{records};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&own);
  while (!own.first && is_serving_) {
    const std::uint32_t round = rounds_;
    lock.unlock();
    rounds_.wait(round);
    lock.lock();
  }
  if (!own.first) {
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
    std::vector<NewRecord> all;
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
  ++rounds_;
  rounds_.notify_all();
}

std::uint64_t LogWriter::write(std::span<const NewRecord> records, const RecordSource& source) {
  const std::uint64_t bytes = short_frame_bytes(records);
  const auto to_slab = [&] { return bytes <= kLongestFrame ? write_frame(records) : std::nullopt; };
  if (const auto first = to_slab()) return *first;
  std::shared_ptr<void> waiting(nullptr, [this](void*) { --held_up_; });
  ++held_up_;
  const Writer writer(*store_);
  waiting.reset();
  static_cast<void>(key_.find_in(*store_->catalog()));
  // Another handle may have opened a slab meanwhile, or may fill this one's.
  for (;;) {
    if (const auto first = to_slab()) return *first;
    // A log that is seldom written to keeps short ones.
    const std::uint64_t wanted = std::max(std::bit_ceil(used_of_slab() + bytes), kShortestSlab);
    const std::uint64_t longest = make_room_ ? make_room_(writer, records) : kLongestSlab;
    if (bytes > std::min(kLongestFrame, longest / 2) ||
        !renew_slab(writer, std::min(wanted, longest)))
      break;
  }
  LogChange change(writer, key_.name);
  const std::uint64_t first = change.append(records, source);
  change.commit();
  return first;
}

// The filling may wait for a kernel that waits for an append, so it has no Writer.
std::uint64_t LogWriter::write_filled(std::span<const NewRecord> records,
                                      const RecordSource& source) {
  const std::shared_lock drafting(store_->drafting());
  const auto make_room = [&](const Writer& writer) {
    static_cast<void>(key_.find_in(*store_->catalog()));
    if (make_room_) make_room_(writer, records);
  };
  make_room(Writer(*store_));
  std::vector<WrittenSegment> segments =
      write_new_segments({store_, key_.name, *key_.find_in(*store_->catalog())}, records, source);
  const Writer writer(*store_);
  make_room(writer);
  LogChange change(writer, key_.name);
  const std::uint64_t first = change.append(std::move(segments));
  change.commit();
  return first;
}

std::optional<std::uint64_t> LogWriter::write_frame(std::span<const NewRecord> records) {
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
  const std::vector<std::byte> frame =
      encode_frame(slab->slab, end, store_->catalog()->generation, records);
  last_slab_ = slab->id;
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

std::uint64_t LogWriter::used_of_slab() const {
  const ArrayRecord* const slab = key_.find_in(*store_->catalog())->slab();
  const auto open = slab != nullptr ? store_->open_slabs().find(slab->id) : nullptr;
  return open ? open->end.load().bytes : 0;
}

bool LogWriter::renew_slab(const Writer& writer, std::uint64_t bytes) {
  try {
    LogChange change(writer, key_.name);
    change.settle();
    change.open_slab(bytes);
    change.commit();
    return true;
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || store_->has_failed()) throw;
    return false;
  }
}

}  // namespace pmgpu::detail
