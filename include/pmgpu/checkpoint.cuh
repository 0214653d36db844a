#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

namespace pmgpu {

namespace detail {
class Checkpointer;
}

enum class Saving : bool {
  changes,
  /// Copies everything, and so does the next save.
  afresh,
};

/// Named GPU buffers that are saved together, with a step number. After a crash the namespace holds
/// the last acknowledged save or the one in flight, whole. It is a group of kind "checkpoint",
/// whose members are ordinary arrays and whose attribute "step" is the number.
///
/// Saves alternate between two places, and move only the 64 KiB chunks that differ from the save
/// before the last. What the namespace has not written or verified within a minute is verified
/// before a save relies on it, and written again if it is damaged. One thread at a time may use it.
/// Destroying it waits for a save in flight, but only wait() tells of a failure.
class Checkpoint {
 public:
  /// It keeps both alive. To restore, the namespace need not be open for writing.
  Checkpoint(const Gpu& gpu, const Namespace& ns, std::string_view name);
  Checkpoint(Checkpoint&&) noexcept;
  Checkpoint& operator=(Checkpoint&&) noexcept;
  ~Checkpoint();

  /// `buffer` is GPU memory or pinned, and outlives this object. It is stored with one dimension
  /// unless there is a shape; structs are stored as uint8.
  template <class T>
  void add(std::string_view member, std::span<T> buffer, std::optional<Shape> shape = {}) {
    add_as(detail::ElementType::of<T>(), member, std::as_writable_bytes(buffer), std::move(shape));
  }

  /// Fills the buffers once the work now on `stream` is done, and returns the step. Empty, with the
  /// buffers untouched, if nothing has been saved. Damage is found before any is changed.
  std::optional<std::uint64_t> restore(cudaStream_t stream);

  /// Waits for the save before, as wait() does, and puts the capture of the buffers on `stream`.
  /// Later work there may change them, and does not wait for the medium. Where the host budget has
  /// no room for a copy that the medium needs, this call writes all but the end of it itself. On
  /// the path `mapped` it also waits for what has to be verified.
  void save(std::uint64_t step, cudaStream_t stream, Saving saving = Saving::changes);
  /// Whether wait() would return at once.
  [[nodiscard]] bool done() const;
  /// Returns once the last save is durable. If it failed, this throws the cause, once.
  void wait();

  /// Of the last save.
  [[nodiscard]] const PathChoice& path() const;

 private:
  void add_as(const detail::ElementType& type, std::string_view member, std::span<std::byte> buffer,
              std::optional<Shape> shape);
  [[nodiscard]] detail::Checkpointer& state() const;

  int device_;
  std::unique_ptr<detail::Checkpointer> state_;
};

}  // namespace pmgpu
