#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include <pmgpu/array.hpp>

namespace pmgpu {

namespace detail {
class EditHold;
}

struct EditOptions {
  /// In the array's own elements; by default, all of them.
  std::uint64_t first = 0;
  std::optional<std::uint64_t> count;
  /// Verify::no takes the range as it is, damage included, so that it can be overwritten.
  Verify verify = Verify::yes;
};

/// A range of a committed array, open for changes in place: by `write`, or by kernels through
/// Gpu::map. Nothing is failure-atomic. What has been persisted survives a crash, and any other
/// store may or may not. Positions count from the start of the range; the rules for T are those of
/// Array. One thread at a time may use it.
///
/// Edits of one array in a process share their bytes; a later one must lie within the first.
/// Destroying one without close() seals what has reached the medium, and the next is interrupted().
class Edit {
 public:
  Edit(Edit&&) noexcept;
  Edit& operator=(Edit&&) noexcept;
  ~Edit();

  /// Whether an earlier edit was never closed, so that the caller's own recovery is due. All that
  /// the array shows by now is durable.
  [[nodiscard]] bool interrupted() const;

  template <class T>
  void write(std::uint64_t first, std::span<const T> values) const {
    write_as(detail::ElementType::of<T>(), first, std::as_bytes(values));
  }

  /// Returns once the range is durable.
  void persist() const;
  /// Persists it, and seals the array again unless another edit of it is open. The edit ends even
  /// if this throws.
  void close();

 private:
  friend struct detail::Handles;
  explicit Edit(std::unique_ptr<detail::EditHold> state);
  [[nodiscard]] detail::EditHold& hold() const;
  void write_as(const detail::ElementType& type, std::uint64_t first,
                std::span<const std::byte> values) const;

  std::unique_ptr<detail::EditHold> state_;
};

}  // namespace pmgpu
