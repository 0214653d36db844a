#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include <pmgpu/detail/keyed_client.hpp>

#include "access/records/append_channel.hpp"
#include "access/records/mapped_index.hpp"
#include "store/keyed/granted_puts.hpp"

namespace pmgpu::detail {

/// A keyed store as a processor's threads use it. Any thread may call it.
class MappedKeyedStore {
 public:
  /// `room` is as KeyedMapOptions has it.
  MappedKeyedStore(std::shared_ptr<Processor> processor, const KeyedStore& store,
                   std::optional<std::uint64_t> room, RunIndexLoad run);
  MappedKeyedStore(const MappedKeyedStore&) = delete;
  MappedKeyedStore& operator=(const MappedKeyedStore&) = delete;
  ~MappedKeyedStore();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t room() const { return granted_; }
  void launch(const std::function<void(const keyed::Link&)>& give_work,
              const std::function<Fence()>& mark);
  void settle(const std::function<void()>& wait_for_work);

 private:
  /// Waits for the launches, gives back the room that they have left, and tells a cache what they
  /// have used.
  void finish_launches();
  /// Maps the store as it is now, and empties the room.
  void renew();

  const std::shared_ptr<Processor> processor_;
  const std::string name_;
  const std::shared_ptr<OpenKeyedStore> open_;
  const std::uint64_t cells_;
  const std::uint64_t cells_for_erasures_;
  const bool notes_uses_;
  const std::shared_ptr<GrantedPuts> puts_;
  std::atomic<std::uint64_t> granted_{0};

  std::mutex mutex_;  // guards the grant and these three
  bool has_launched_ = false;
  MappedIndex index_;
  const Address room_;
  AppendChannel channel_;  // it ends first, and waits for the kernels
};

}  // namespace pmgpu::detail
