#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>

#include <pmgpu/detail/gpu_machine.cuh>
#include <pmgpu/detail/persist_ring.hpp>
#include <pmgpu/map.cuh>
#include <pmgpu/transfer.hpp>

namespace pmgpu {

namespace detail {

class EditMapState : public MapState {
 public:
  /// Throws for null, which a closed map has.
  static EditMapState& of(MapState* state);

  [[nodiscard]] virtual bool interrupted() const = 0;
  virtual void launch(cudaStream_t stream, const std::function<void(const ring::Target&)>& use) = 0;
  virtual void wait(cudaStream_t stream) = 0;
  virtual void persist(Range elements, cudaStream_t stream) = 0;
  virtual Transfer persist_async(Range elements, cudaStream_t stream) = 0;
};

}  // namespace detail

template <class T>
class EditRef;

/// A persist that one thread has posted. A default one stands for nothing, and is done.
class Ticket {
  template <class T>
  friend class EditRef;
  detail::ring::Place place_;
};

/// The same for a warp or block, whose threads each keep theirs.
class GroupTicket {
  template <class T>
  friend class EditRef;
  Ticket first_threads_;
};

/// What a kernel takes to change an array in place and make that durable. It is good for the work
/// that EditMap::launch puts on its stream. Plain stores and device-scope atomics may be used.
///
/// `persist` and `wait` return true once the elements are durable. False means that they may not
/// be, and the host's next call throws the cause; nothing is acknowledged from then on.
template <class T>
class EditRef : public Ref<T> {
 public:
  EditRef(T* data, const detail::ring::Target& target)
      : Ref<T>(data, target.size), target_(target) {}

#ifdef __CUDACC__
  /// Covers this thread's own stores, and those of threads that it has synchronized with.
  __device__ bool persist(std::uint64_t first, std::uint64_t count = 1) const {
    return wait(post(first, count));
  }

  /// Covers the stores of a group, all of whose threads call it with the same range. The group is a
  /// cooperative_groups::thread_block, a tile of up to 32 threads, or the coalesced threads.
  template <class Group>
  __device__ bool persist(const Group& group, std::uint64_t first, std::uint64_t count) const {
    return wait(group, post(group, first, count));
  }

  /// The two halves of persist, with other work between them. Persists that are in flight together
  /// become durable in any order.
  [[nodiscard]] __device__ Ticket post(std::uint64_t first, std::uint64_t count = 1) const {
    Ticket ticket;
    ticket.place_ =
        target_.template post<detail::GpuMachine>(detail::GpuMachine::warp_number(), first, count);
    return ticket;
  }
  __device__ bool wait(const Ticket& ticket) const {
    return detail::ring::Client<detail::GpuMachine>(target_.link).wait(ticket.place_);
  }

  template <class Group>
  [[nodiscard]] __device__ GroupTicket post(const Group& group, std::uint64_t first,
                                            std::uint64_t count) const {
    // A release is cumulative: after the barrier, one thread's fence covers the stores of all.
    group.sync();
    GroupTicket ticket;
    if (group.thread_rank() == 0) ticket.first_threads_ = post(first, count);
    return ticket;
  }
  template <class Group>
  __device__ bool wait(const Group& group, const GroupTicket& ticket) const {
    return detail::answer_of_first(group, group.thread_rank() == 0 && wait(ticket.first_threads_));
  }
#endif

 private:
  detail::ring::Target target_;
};

/// The range of an Edit behind a plain device pointer. close() persists all of it and seals the
/// array; destroying it ends the Edit unclosed. Any thread may call the rest.
///
/// A kernel that fails, a persist out of range, a stall and a failed write or sync are each thrown
/// by the next call, and leave the namespace read-only until it is opened again.
template <class T>
class EditMap : public Map<T> {
 public:
  /// As Edit::interrupted.
  [[nodiscard]] bool interrupted() const { return edit().interrupted(); }

  /// Calls `use(EditRef<T>)`, with the map's GPU current, to put kernels on `stream`. Host threads
  /// serve their persists until that work is done. It does not wait, and throws if a launch has
  /// failed.
  template <class Use>
  void launch(cudaStream_t stream, Use use) const {
    edit().launch(
        stream, [&](const detail::ring::Target& target) { use(EditRef<T>(this->data(), target)); });
  }

  /// Waits for `stream`, and throws if a kernel or one of its persists failed.
  void wait(cudaStream_t stream) const { edit().wait(stream); }

  /// Waits for `stream`, and makes the elements durable. Of a copy, only changed blocks are
  /// written.
  void persist(Range elements, cudaStream_t stream) const { edit().persist(elements, stream); }
  void persist(cudaStream_t stream) const { persist({0, this->size()}, stream); }

  /// The same beside the caller and the stream: they are durable, as the work now on `stream`
  /// leaves them or newer, once Transfer::wait() returns.
  Transfer persist_async(Range elements, cudaStream_t stream) const {
    return edit().persist_async(elements, stream);
  }
  Transfer persist_async(cudaStream_t stream) const {
    return persist_async({0, this->size()}, stream);
  }

 private:
  friend class Gpu;
  explicit EditMap(std::unique_ptr<detail::MapState> state) : Map<T>(std::move(state)) {}
  [[nodiscard]] detail::EditMapState& edit() const {
    return detail::EditMapState::of(this->state());
  }
};

}  // namespace pmgpu
