#pragma once

// The refs of logs and keyed stores for CPU threads, and launches of those.

#include "access/records/kernel_logs.hpp"
#include "access/records/mapped_keyed_store.hpp"
#include "base/threads/parallel.hpp"
#include "support/access/host_kernels.hpp"
#include "support/access/record_stories.hpp"

namespace pmgpu::test {

using HostAppendRef = appends::Client<HostMachine>;
using HostFollowRef = follows::Client<HostMachine>;

class HostKeyedRef {
 public:
  struct Reserved {
    keyed::Draft draft;
    explicit operator bool() const { return draft.value != nullptr; }
    [[nodiscard]] void* data() const { return draft.value; }
  };

  explicit HostKeyedRef(const keyed::Link& link) : client_(link), appends_(link.appends) {}

  [[nodiscard]] ByteView find(LoneThread own, ByteView key) const { return client_.find(own, key); }
  Receipt put(LoneThread own, ByteView key, ByteView value) const {
    return client_.put(own, key, value, keyed::Publish::put);
  }
  Receipt insert(LoneThread own, ByteView key, ByteView value) const {
    return client_.put(own, key, value, keyed::Publish::insert);
  }
  [[nodiscard]] Reserved reserve(LoneThread own, ByteView key, std::uint64_t bytes) const {
    return {client_.reserve(own, key, bytes)};
  }
  Receipt publish(LoneThread own, const Reserved& value) const {
    return client_.publish(own, value.draft, keyed::Publish::put);
  }
  Receipt erase(ByteView key) const { return client_.erase(key); }
  [[nodiscard]] bool wait(LoneThread own, Receipt receipt) const {
    return appends_.wait(own, receipt);
  }

 private:
  keyed::Client<HostMachine> client_;
  HostAppendRef appends_;
};

/// Calls `kernel(ref, thread)` on each thread, as a launch would, and waits for them alone.
template <class Ref>
void launch_threads(auto& state, unsigned threads, const auto& kernel) {
  state.launch(
      [&](const auto& link) {
        std::vector<std::jthread> running;
        running.reserve(threads);
        for (unsigned thread = 0; thread < threads; ++thread)
          running.emplace_back([&, thread] { kernel(Ref(link), thread); });
      },
      [] { return nullptr; });
}

/// The same, and then waits as the host's wait() does.
template <class Ref>
void run_launch(auto& state, unsigned threads, const auto& kernel) {
  launch_threads<Ref>(state, threads, kernel);
  state.settle([] {});
}

inline std::unique_ptr<MappedKeyedStore> map_store(const SharedGpu& gpu, const KeyedStore& store,
                                                   std::optional<std::uint64_t> room = {}) {
  return std::make_unique<MappedKeyedStore>(gpu, store, room, [](const IndexLoad& work) {
    parallel_for(work.items, 100, [&](std::uint64_t begin, std::uint64_t end) {
      while (end > begin) work.run<HostMachine>(--end);  // so that order cannot matter
    });
  });
}

}  // namespace pmgpu::test
