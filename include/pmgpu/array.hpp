#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/dtype.hpp>

namespace pmgpu {

namespace detail {
class DraftArray;
class StoredArray;
struct Handles;
struct StoredObject;
}  // namespace detail

/// Row-major extents. An empty shape is one element.
using Shape = std::vector<std::uint64_t>;

/// UTF-8 text that is stored with an array or group.
using Attributes = std::map<std::string, std::string, std::less<>>;

enum class Verify : bool { no, yes };

/// One committed version of an array. It stays readable, and keeps its namespace open, even after
/// the array is replaced or removed. Copies are cheap, and any thread may use them.
///
/// Writes, batches and edits change a version in place, and every handle follows that. Each read
/// sees one committed state: it waits for a change that is under way, and the next change for it.
///
/// T must be the array's own element type, with two exceptions: std::byte views any array, and a
/// trivially copyable struct views a uint8 array. Positions count in units of T.
class Array {
 public:
  // A temporary handle gives copies, so that `for (auto n : ns.array("x").shape())` is safe.
  [[nodiscard]] const std::string& name() const&;
  [[nodiscard]] std::string name() const&& { return name(); }
  [[nodiscard]] Dtype dtype() const;
  [[nodiscard]] const Shape& shape() const&;
  [[nodiscard]] Shape shape() const&& { return shape(); }
  [[nodiscard]] const Attributes& attributes() const&;
  [[nodiscard]] Attributes attributes() const&& { return attributes(); }
  [[nodiscard]] std::uint64_t bytes() const;
  /// The number of elements.
  [[nodiscard]] std::uint64_t size() const { return bytes() / size_of(dtype()); }

  /// False while an edit is open, whose range is read unverified. After a crash in one that changed
  /// anything it stays false, until another edit closes or a repair accepts it.
  [[nodiscard]] bool sealed() const;

  /// Fills `out` with the elements from `first` on. Throws Errc::damaged on a bad checksum.
  template <class T>
  void read(std::uint64_t first, std::span<T> out, Verify verify = Verify::yes) const {
    read_as(detail::ElementType::of<T>(), first, std::as_writable_bytes(out), verify);
  }

  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> all(bytes() / sizeof(T));
    read<T>(0, all);
    return all;
  }

 private:
  friend struct detail::Handles;
  explicit Array(std::shared_ptr<const detail::StoredArray> state) : state_(std::move(state)) {}
  void read_as(const detail::ElementType& type, std::uint64_t first, std::span<std::byte> out,
               Verify verify) const;

  std::shared_ptr<const detail::StoredArray> state_;
};

/// An array being filled inside a transaction, by `write` or through Gpu::map. Elements that are
/// never written are zero. The rules for T are those of Array.
class NewArray {
 public:
  template <class T>
  void write(std::uint64_t first, std::span<const T> values) const {
    write_as(detail::ElementType::of<T>(), first, std::as_bytes(values));
  }

 private:
  friend struct detail::Handles;
  explicit NewArray(std::shared_ptr<detail::DraftArray> state) : state_(std::move(state)) {}
  void write_as(const detail::ElementType& type, std::uint64_t first,
                std::span<const std::byte> values) const;

  std::shared_ptr<detail::DraftArray> state_;
};

/// Arrays that were committed together under one name, such as a graph. It lives as an Array does.
class Group {
 public:
  [[nodiscard]] const std::string& name() const&;
  [[nodiscard]] std::string name() const&& { return name(); }
  [[nodiscard]] const std::string& kind() const&;
  [[nodiscard]] std::string kind() const&& { return kind(); }
  [[nodiscard]] std::uint32_t layout_version() const;
  [[nodiscard]] const Attributes& attributes() const&;
  [[nodiscard]] Attributes attributes() const&& { return attributes(); }
  [[nodiscard]] std::vector<std::string> members() const;
  [[nodiscard]] bool contains(std::string_view member) const;
  [[nodiscard]] Array array(std::string_view member) const;

 private:
  friend struct detail::Handles;
  explicit Group(std::shared_ptr<const detail::StoredObject> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::StoredObject> state_;
};

}  // namespace pmgpu
