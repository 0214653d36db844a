#include <algorithm>
#include <thread>

#include <pmgpu/log.hpp>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "store/commit/changes.hpp"
#include "store/logs/log_change.hpp"
#include "store/logs/open_log.hpp"

namespace pmgpu {

using namespace detail;

namespace {

OpenLog& state_of(const std::shared_ptr<OpenLog>& state) {
  if (!state) fail(Errc::invalid_argument, "this log handle has been moved from");
  return *state;
}

}  // namespace

Log::Log(const Namespace& ns, std::string_view name) {
  const std::shared_ptr<Store>& store = store_of(ns);
  state_ = std::make_shared<OpenLog>(
      store, LogKey::look_up(store->name(), *catalog_for_logs(*store), name, kKind));
}

Log Log::open_or_create(Namespace& ns, std::string_view name) {
  require_valid_name(name, "name");
  Store& store = *store_of(ns);
  if (!catalog_for_logs(store)->objects().contains(name)) {
    require_free_for_log(store, name);
    const Writer writer(store);
    if (!ns.contains(name)) {
      writer.commit(
          {.objects = {{std::string(name), std::make_shared<ObjectRecord>(empty_log(kKind))}}});
    }
  }
  return {ns, name};
}

std::string Log::name() const { return state_of(state_).key.name; }
std::uint64_t Log::first() const { return state_of(state_).reader.first(); }
std::uint64_t Log::end() const { return state_of(state_).reader.end(); }

std::uint64_t Log::append(RecordView record) { return append(std::span(&record, 1)); }

std::uint64_t Log::append(std::span<const RecordView> records) {
  OpenLog& log = state_of(state_);
  std::vector<NewRecord> added(records.size());
  std::ranges::transform(records, added.begin(),
                         [](RecordView record) { return NewRecord{record}; });
  if (!added.empty()) return log.writer.append(added);
  log.store->require_writable();
  return end();
}

void Log::truncate(std::uint64_t first) {
  OpenLog& log = state_of(state_);
  require_free_for_log(*log.store, log.key.name);
  const Writer writer(*log.store);
  if (first <= this->first()) return;
  if (const std::uint64_t end = this->end(); first > end) {
    fail(Errc::invalid_argument, "log {} ends at {}, so it cannot be cut off at {}",
         quote(log.key.name), end, first);
  }
  LogChange change(writer, log.key.name);
  for (const Segment& segment : LogLayout(log.key.name, change.object()).segments) {
    if (segment.end() <= first) change.remove(segment);
  }
  set_first_record(change.object(), first);
  change.commit();
}

LogRecords Log::read(std::uint64_t first, std::uint64_t count) const {
  RecordBuffer buffer = state_of(state_).reader.read(first, count);
  LogRecords read;
  read.records_.reserve(buffer.index.size());
  for (std::size_t i = 0; i < buffer.index.size(); ++i) read.records_.push_back(buffer.at(i));
  read.memory_ = std::move(buffer.data);
  return read;
}

// Nothing but the medium leads from a writer to the readers in other processes.
bool Log::wait_for(std::uint64_t number, std::chrono::duration<double> timeout) const {
  constexpr double kShortestPause = 20e-6;
  constexpr double kLongestPause = 2e-3;
  for (const Stopwatch watch; end() <= number; poll_interruption()) {
    const double waited = watch.seconds();
    if (!(waited < timeout.count())) return false;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(waited / 8, kShortestPause, kLongestPause)));
  }
  return true;
}

}  // namespace pmgpu
