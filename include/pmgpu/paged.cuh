#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include <pmgpu/detail/gpu_machine.cuh>
#include <pmgpu/detail/paged_reader.hpp>
#include <pmgpu/gpu.cuh>

namespace pmgpu {

struct PagedOptions {
  /// Pinned host memory for pages, from 32 KiB on. 0 takes half of what the host budget has left,
  /// up to 4 GiB. It never takes more than the array needs, and none on a path that maps.
  std::uint64_t cache_bytes = 0;
};

namespace detail {

class PagedArray;

/// A Paged without its element type.
class UntypedPaged {
 public:
  UntypedPaged(const Gpu& gpu, const ElementType& type, const Array& array,
               const PagedOptions& options);
  UntypedPaged(UntypedPaged&&) noexcept;
  UntypedPaged& operator=(UntypedPaged&&) noexcept;
  ~UntypedPaged();

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] const PathChoice& path() const;
  void launch(cudaStream_t stream, const std::function<void(const paging::Source&)>& use) const;
  void wait(cudaStream_t stream) const;

 private:
  [[nodiscard]] PagedArray& state() const;

  int device_;
  std::unique_ptr<PagedArray> state_;
};

}  // namespace detail

/// What a kernel takes to read any element of a paged array. It is good for the work that
/// Paged::launch puts on its stream. With kMapped, each access is a range check and plain loads.
///
/// An access fails if it is out of range, or its page cannot be read or fails its checksum. Others
/// may then fail too, and Paged::wait throws the first cause. No access gives unverified bytes.
template <class T, bool kMapped>
class PagedRef {
 public:
  [[nodiscard]] __host__ __device__ std::uint64_t size() const { return source_.size; }

#ifdef __CUDACC__
  /// All zeros if it fails.
  [[nodiscard]] __device__ T operator[](std::uint64_t index) const { return reader().at(index); }

  /// Copies `count` elements from `first` on. False if it fails.
  __device__ bool read(std::uint64_t first, std::uint64_t count, T* out) const {
    return reader().read(first, count, out);
  }

  /// The same, shared among `lanes` so that their loads coalesce. They are a cooperative_groups
  /// tile of 1 to 32 threads, or the coalesced threads, and all pass the same arguments.
  template <class Lanes>
  __device__ bool read(const Lanes& lanes, std::uint64_t first, std::uint64_t count, T* out) const {
    return reader().read(lanes, first, count, out);
  }

  /// Whether any access has failed. A loop that ends on the values that it reads should end on this
  /// too.
  [[nodiscard]] __device__ bool failed() const { return reader().failed(); }
#endif

 private:
  template <class>
  friend class Paged;
  explicit PagedRef(const detail::paging::Source& source) : source_(source) {}

#ifdef __CUDACC__
  [[nodiscard]] __device__ detail::paging::Reader<T, detail::GpuMachine, kMapped> reader() const {
    return detail::paging::Reader<T, detail::GpuMachine, kMapped>(source_);
  }
#endif

  detail::paging::Source source_;
};

/// A committed array of any size that kernels read at will: a page that is missing is fetched and
/// verified while the kernel waits. It keeps its array and its Gpu alive, and like a Map it holds
/// off edits and batches, and waits for all work on its GPU when destroyed. Any thread may call it.
/// The rules for T are those of Array.
template <class T>
class Paged {
 public:
  Paged(const Gpu& gpu, const Array& array, const PagedOptions& options = {})
      : inner_(gpu, detail::ElementType::of<T>(), array, options) {}

  [[nodiscard]] std::uint64_t size() const { return inner_.size(); }
  [[nodiscard]] const PathChoice& path() const { return inner_.path(); }

  /// Calls `use(auto ref)` with one of the two kinds of PagedRef, and the GPU current, to put
  /// kernels on `stream`. Host threads serve their misses until that work is done. It does not
  /// wait, and throws if a launch has failed.
  template <class Use>
  void launch(cudaStream_t stream, Use use) const {
    using Element = std::remove_cv_t<T>;
    inner_.launch(stream, [&](const detail::paging::Source& source) {
      if (source.sets == nullptr) {
        use(PagedRef<Element, true>(source));
      } else {
        use(PagedRef<Element, false>(source));
      }
    });
  }

  /// Waits for `stream`. Trust what the kernels made only once this returns: it throws if one of
  /// them or of their accesses failed, and so does every later call.
  void wait(cudaStream_t stream) const { inner_.wait(stream); }

 private:
  detail::UntypedPaged inner_;
};

}  // namespace pmgpu
