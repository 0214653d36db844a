#pragma once

// CPU threads in the place of kernels, running the code that they share with them.

#include <atomic>
#include <chrono>
#include <thread>

#include <pmgpu/detail/byte_words.hpp>

#include "access/checkpoint/checkpointer.hpp"
#include "access/maps/edited_map.hpp"
#include "access/rows/update_logs.hpp"
#include "base/threads/atomics.hpp"
#include "support/access/host_transfers.hpp"

namespace pmgpu::test {

struct HostMachine {
  using Word = std::uint64_t;

  // No more ordered than on the GPU, or ThreadSanitizer would miss what is missing there.
  static Word load(Word& word) { return std::atomic_ref(word).load(std::memory_order_relaxed); }
  static void store(Word& word, Word value) {
    std::atomic_ref(word).store(value, std::memory_order_relaxed);
  }
  static Word add(Word& word, Word value) {
    return std::atomic_ref(word).fetch_add(value, std::memory_order_relaxed);
  }
  static Word exchange(Word& word, Word value) {
    return std::atomic_ref(word).exchange(value, std::memory_order_relaxed);
  }
  static void raise(Word& word, Word value) { relaxed::raise(word, value); }
  static Word load_ordered(Word& word) {
    return std::atomic_ref(word).load(std::memory_order_acquire);
  }
  static Word add_ordered(Word& word, Word value) {
    return std::atomic_ref(word).fetch_add(value, std::memory_order_acq_rel);
  }
  static Word replace_ordered(Word& word, Word expected, Word value) {
    std::atomic_ref(word).compare_exchange_strong(expected, value, std::memory_order_acq_rel);
    return expected;
  }
  static Word share(LoneThread /*group*/, Word value) { return value; }
  /// A plain load, so that ThreadSanitizer sees a frame that is refilled under a reader.
  template <class Piece>
  static Piece load_afresh(const Piece* place) {
    return *place;
  }
  static LoneThread peers(const void* /*owner*/, Word /*item*/) { return {}; }
  /// ThreadSanitizer misreads a lone fence, so the store releases instead.
  static void fence_for_host() {}
  static void store_for_host(Word& word, Word value) {
    std::atomic_ref(word).store(value, std::memory_order_release);
  }
  static Word load_from_host(Word& word) {
    return std::atomic_ref(word).load(std::memory_order_acquire);
  }
  static Word nanoseconds() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  static void let_host_answer() {}
  static void pause(Word /*duration_ns*/) {
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
};

/// One thread's EditRef<std::uint8_t>.
struct HostRef {
  std::uint8_t* data;
  ring::Target target;
  unsigned thread;

  [[nodiscard]] ring::Place post(std::uint64_t first, std::uint64_t count) const {
    return target.post<HostMachine>(thread, first, count);
  }
  [[nodiscard]] bool wait(ring::Place place) const {
    return ring::Client<HostMachine>(target.link).wait(place);
  }
  [[nodiscard]] bool persist(std::uint64_t first, std::uint64_t count) const {
    return wait(post(first, count));
  }
};

std::unique_ptr<EditedMap> map_edit(const SharedGpu& gpu, Edit edit);
/// Returns when all the threads have.
void run_threads(EditedMap& map, unsigned threads, const std::function<void(HostRef)>& kernel);

class HostBatch final : private UpdateSorter {
 public:
  HostBatch(const SharedGpu& gpu, const Namespace& ns)
      : logs_(gpu, store_of(ns), [](std::uint64_t) { return 0; }) {}

  UpdateLog add(std::string_view name, std::uint64_t capacity,
                UpdateUnit unit = UpdateUnit::element, const ElementType& type = kByteType) {
    return logs_.add(name, type, unit, capacity);
  }
  /// Appends a random value, and applies it to `model` too.
  static void set(const UpdateLog& log, std::uint64_t index, std::uint64_t seed, Bytes& model);
  std::uint64_t commit() { return logs_.commit(*this); }
  void discard() { logs_.discard(*this); }

 private:
  UpdateTally take_tally(const UpdateLog& log) override { return std::exchange(*log.tally, {}); }
  void sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> scratch,
            std::uint64_t* indices, std::byte* values) override;

  UpdateLogs logs_;
};

class HostCheckpoint final : private Capturer {
 public:
  HostCheckpoint(const SharedGpu& gpu, const Namespace& ns, const std::string& name)
      : gpu_(gpu), state_(gpu, store_of(ns), name) {}

  void add(std::string_view member, std::span<std::uint8_t> buffer) {
    state_.add(member, kByteType, std::as_writable_bytes(buffer), std::nullopt);
  }
  void start(std::uint64_t step, bool afresh = false) { state_.save(step, *this, afresh); }
  /// Waits, and returns the bytes that moved.
  std::uint64_t save(std::uint64_t step, bool afresh = false);
  std::optional<std::uint64_t> restore() { return state_.restore(nullptr); }
  Checkpointer& state() { return state_; }

  bool kernels_fail = false;

 private:
  void capture(const Capture& work) override;
  void capture_parity(const ParityCapture& work) override;
  Fence fence() override;

  SharedGpu gpu_;
  Checkpointer state_;
};

}  // namespace pmgpu::test
