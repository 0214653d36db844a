#pragma once

// Seeded work on logs and keyed stores, for real kernels and for CPU threads, and its model. A
// worker is a thread or a group.

#include <array>

#include <pmgpu/detail/byte_words.hpp>

#include "base/random.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {

/// Bytes that begin with their id, from which all the others follow.
struct Sample {
  std::array<std::uint64_t, 40> words{};
  std::uint64_t size;

  PMGPU_HOST_DEVICE explicit Sample(std::uint64_t id) : size(8 + (random_at(id, 0) % 313)) {
    for (std::uint64_t i = 0; i < words.size(); ++i) words[i] = i == 0 ? id : random_at(id, i);
  }
  [[nodiscard]] PMGPU_HOST_DEVICE ByteView view() const { return {words.data(), size}; }

  /// 0 for no bytes at all, and kTorn for any that are no sample.
  static constexpr std::uint64_t kTorn = ~std::uint64_t{0};
  PMGPU_HOST_DEVICE static std::uint64_t id_of(ByteView bytes) {
    if (!bytes) return 0;
    const Sample whole(word_of(bytes, 0));
    if (whole.size != bytes.size) return kTorn;
    for (std::uint64_t i = 0; i < words_for(bytes.size); ++i) {
      if (word_of(bytes, i) != word_of(whole.view(), i)) return kTorn;
    }
    return whole.words[0];
  }
};

/// What a worker tells the host while it runs.
struct Report {
  std::uint64_t durable_steps = 0;
  std::uint64_t wrong = 0;
};

struct RecordStory {
  static constexpr std::uint64_t kOwnKeys = 4;
  static constexpr std::uint64_t kRacedKeys = 3;
  /// The id of each of a worker's values.
  using Model = std::array<std::uint64_t, kOwnKeys>;
  enum class Step : std::uint8_t { put, publish, insert, erase };

  Report* reports = nullptr;
  std::uint64_t first_step = 0;
  std::uint64_t end_step = 0;

  PMGPU_HOST_DEVICE static std::uint64_t id(std::uint64_t worker, std::uint64_t step) {
    return ((worker + 1) << 32U) | step;
  }
  PMGPU_HOST_DEVICE static Step step_of(std::uint64_t id) { return Step(random_at(1, id) % 4); }
  PMGPU_HOST_DEVICE static std::uint64_t place_of(std::uint64_t id) {
    return random_at(2, id) % kOwnKeys;
  }
  /// Those below kRacedKeys are everyone's.
  PMGPU_HOST_DEVICE static std::uint64_t own_key(std::uint64_t worker, std::uint64_t place) {
    return kRacedKeys + (worker * kOwnKeys) + place;
  }
  /// Whether it is accepted.
  PMGPU_HOST_DEVICE static bool apply(Model& model, std::uint64_t id) {
    std::uint64_t& value = model[place_of(id)];
    if (step_of(id) == Step::insert && value != 0) return false;
    value = step_of(id) == Step::erase ? 0 : id;
    return true;
  }

  PMGPU_CALLS_MACHINE
  template <class Machine, class Ref, class Group>
  PMGPU_HOST_DEVICE void acknowledge(const Ref& ref, const Group& group, std::uint64_t worker,
                                     std::uint64_t step, Receipt receipt) const {
    if (step % 3 != 0 || !receipt) return;
    if (!ref.wait(group, receipt)) return note<Machine>(worker, false);
    if (group.thread_rank() == 0) Machine::store_for_host(reports[worker].durable_steps, step + 1);
  }

  PMGPU_CALLS_MACHINE
  template <class Machine>
  PMGPU_HOST_DEVICE void note(std::uint64_t worker, bool is_right) const {
    if (!is_right) Machine::store_for_host(reports[worker].wrong, 1);
  }

  PMGPU_CALLS_MACHINE
  template <class Machine, class Ref, class Group>
  PMGPU_HOST_DEVICE void append(const Ref& log, const Group& group, std::uint64_t worker) const {
    for (std::uint64_t step = first_step; step < end_step; ++step) {
      const Receipt receipt = log.append(group, Sample(id(worker, step)).view());
      note<Machine>(worker, static_cast<bool>(receipt));
      acknowledge<Machine>(log, group, worker, step, receipt);
    }
  }

  PMGPU_CALLS_MACHINE
  template <class Machine, class Ref, class Group>
  PMGPU_HOST_DEVICE static Receipt change(const Ref& store, const Group& group, std::uint64_t key,
                                          std::uint64_t id) {
    const Sample value(id);
    if (step_of(id) == Step::put) return store.put(group, ByteView::of(key), value.view());
    if (step_of(id) == Step::insert) return store.insert(group, ByteView::of(key), value.view());
    if (step_of(id) == Step::erase) {
      const Receipt own = group.thread_rank() == 0 ? store.erase(ByteView::of(key)) : Receipt();
      return {Receipt::Status(Machine::share(group, static_cast<std::uint64_t>(own.status))),
              Machine::share(group, own.ticket)};
    }
    const auto room = store.reserve(group, ByteView::of(key), value.size);
    for (std::uint64_t i = group.thread_rank(); room && i < value.size; i += group.size())
      static_cast<char*>(room.data())[i] = static_cast<const char*>(value.view().data)[i];
    return store.publish(group, room);
  }

  PMGPU_CALLS_MACHINE
  template <class Machine, class Ref, class Group>
  PMGPU_HOST_DEVICE void use(const Ref& store, const Group& group, std::uint64_t worker) const {
    const auto id_at = [&](std::uint64_t key) {
      return Sample::id_of(store.find(group, ByteView::of(key)));
    };
    Model model{};
    for (std::uint64_t step = 0; step < first_step; ++step) apply(model, id(worker, step));
    for (std::uint64_t step = first_step; step < end_step; ++step) {
      const std::uint64_t own = id(worker, step);
      const Receipt raced = change<Machine>(store, group, step % kRacedKeys, ~own >> 1U);
      note<Machine>(worker, id_at(step % kRacedKeys) != Sample::kTorn &&
                                (raced || raced.status == Receipt::Status::exists));
      const Receipt receipt = change<Machine>(store, group, own_key(worker, place_of(own)), own);
      note<Machine>(worker, static_cast<bool>(receipt) == apply(model, own));
      for (std::uint64_t place = 0; place < kOwnKeys; ++place)
        note<Machine>(worker, id_at(own_key(worker, place)) == model[place]);
      acknowledge<Machine>(store, group, worker, step, receipt);
    }
  }
};

inline std::string key_of_number(std::uint64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// Whether each worker's records, or its keys in the store "kv", are as some step left them, and
// none before its last durable one. `steps` takes the place of what it has reported, unless it is
// 0.
bool log_has_story(const Contents& found, std::span<Report> reports, std::uint64_t steps = 0);
bool store_has_story(const Contents& found, std::span<Report> reports, std::uint64_t end_step,
                     std::uint64_t steps = 0);
bool is_all_right(std::span<const Report> reports);

}  // namespace pmgpu::test
