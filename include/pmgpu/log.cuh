#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>

#include <pmgpu/detail/append_ring.hpp>
#include <pmgpu/detail/follow_ring.hpp>
#include <pmgpu/detail/gpu_machine.cuh>
#include <pmgpu/gpu.cuh>
#include <pmgpu/log.hpp>
#include <pmgpu/records.hpp>

namespace pmgpu {

namespace detail {
class KernelAppender;
class KernelFollower;
}  // namespace detail

struct LogBufferOptions {
  /// Pinned host memory for records on their way, and so the longest record. It is rounded up to a
  /// power of two, from 4 KiB on. 0 takes 256 MiB to append and 16 MiB to follow, or an eighth of
  /// the host budget if that is less.
  std::uint64_t buffer_bytes = 0;
};

/// What a kernel takes to append to a log. It is good for the work that LogAppender::launch puts on
/// its stream.
///
/// A group is a cooperative_groups::thread_block, a tile of up to 32 threads, or the coalesced
/// threads. All its threads make the call with equal arguments, and get the same answer.
class AppendRef {
 public:
  explicit AppendRef(const detail::appends::Link& link) : link_(link) {}

#ifdef __CUDACC__
  /// Copies the record, and waits only while the buffer is full. A thread's records keep their
  /// order, and become durable in it.
  __device__ Receipt append(ByteView record) const { return append(detail::LoneThread(), record); }
  template <class Group>
  __device__ Receipt append(const Group& group, ByteView record) const {
    return client().append(group, record);
  }

  /// True once the record is durable, with all before it. False if it was refused, or may not be.
  __device__ bool wait(Receipt receipt) const { return wait(detail::LoneThread(), receipt); }
  template <class Group>
  __device__ bool wait(const Group& group, Receipt receipt) const {
    return client().wait(group, receipt);
  }
#endif

 private:
#ifdef __CUDACC__
  [[nodiscard]] __device__ detail::appends::Client<detail::GpuMachine> client() const {
    return detail::appends::Client<detail::GpuMachine>(link_);
  }
#endif

  detail::appends::Link link_;
};

/// Lets kernels append to a log, beside the host. It keeps its log and its Gpu alive, and waits for
/// all work on its GPU when destroyed. Any thread may call it.
class LogAppender {
 public:
  LogAppender(const Gpu& gpu, const Log& log, const LogBufferOptions& options = {});
  LogAppender(LogAppender&&) noexcept;
  LogAppender& operator=(LogAppender&&) noexcept;
  ~LogAppender();

  /// Calls `use`, with the GPU current, to put kernels on `stream`. It does not wait, and throws if
  /// a launch has failed.
  void launch(cudaStream_t stream, const std::function<void(AppendRef)>& use) const;
  /// Waits for `stream`, and until every record that was accepted is durable. It throws if a kernel
  /// or an append failed, and so does every later call.
  void wait(cudaStream_t stream) const;

 private:
  int device_;
  std::unique_ptr<detail::KernelAppender> state_;
};

/// What a kernel takes to read a log in order. It is good for the work that LogFollower::launch
/// puts on its stream. Groups are those of AppendRef.
class FollowRef {
 public:
  explicit FollowRef(const detail::follows::Link& link) : link_(link) {}

#ifdef __CUDACC__
  /// Calls `use(std::uint64_t number, ByteView record)` with the next record that nobody has taken.
  /// That is verified and durable, lies at a multiple of 16, and lasts until `use` returns. At the
  /// log's end it waits up to `timeout_ns`. False if none has come, or the follower has failed.
  template <class Use>
  __device__ bool next(std::uint64_t timeout_ns, Use use) const {
    return next(detail::LoneThread(), timeout_ns, use);
  }
  template <class Group, class Use>
  __device__ bool next(const Group& group, std::uint64_t timeout_ns, Use use) const {
    return detail::follows::Client<detail::GpuMachine>(link_).next(group, timeout_ns, use);
  }
#endif

 private:
  detail::follows::Link link_;
};

/// Lets kernels read a log from record `first` on, also while another process appends. Its rules
/// are those of LogAppender.
class LogFollower {
 public:
  LogFollower(const Gpu& gpu, const Log& log, std::uint64_t first,
              const LogBufferOptions& options = {});
  LogFollower(LogFollower&&) noexcept;
  LogFollower& operator=(LogFollower&&) noexcept;
  ~LogFollower();

  /// Each launch goes on where the last one stopped.
  void launch(cudaStream_t stream, const std::function<void(FollowRef)>& use) const;
  /// Waits for `stream`, and returns the number of the first record that no kernel has taken. It
  /// throws if a kernel failed or a record could not be read, and so does every later call.
  std::uint64_t wait(cudaStream_t stream) const;  // NOLINT(modernize-use-nodiscard): it waits

 private:
  int device_;
  std::unique_ptr<detail::KernelFollower> state_;
};

}  // namespace pmgpu
