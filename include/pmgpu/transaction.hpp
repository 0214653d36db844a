#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <pmgpu/array.hpp>

namespace pmgpu {

namespace detail {
class Changes;
struct DraftObject;
}  // namespace detail

/// A group being filled inside a transaction.
class NewGroup {
 public:
  NewArray create(std::string_view member, Dtype dtype, Shape shape, Attributes attributes = {});

  template <class T>
  NewArray create(std::string_view member, Shape shape, Attributes attributes = {}) {
    return create(member, kDtypeOf<T>, std::move(shape), std::move(attributes));
  }

 private:
  friend struct detail::Handles;
  explicit NewGroup(std::shared_ptr<detail::DraftObject> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::DraftObject> state_;
};

/// Changes that appear together or not at all, even across a crash. Destroying a transaction
/// before its commit discards them. One thread at a time may use it; its arrays may be filled
/// from any thread.
///
/// To replace an object, remove it and create it in the same transaction.
class Transaction {
 public:
  Transaction(Transaction&&) noexcept;
  Transaction& operator=(Transaction&&) noexcept;
  ~Transaction();

  /// Reserves the space at once, so a full disk shows here (Errc::no_space). For an array under
  /// 4 KiB it shows at the commit.
  NewArray create(std::string_view name, Dtype dtype, Shape shape, Attributes attributes = {});

  template <class T>
  NewArray create(std::string_view name, Shape shape, Attributes attributes = {}) {
    return create(name, kDtypeOf<T>, std::move(shape), std::move(attributes));
  }

  NewGroup create_group(std::string_view name, std::string_view kind, std::uint32_t layout_version,
                        Attributes attributes = {});

  /// Adds rows, which are parts along the first dimension, to a plain array. Fill the
  /// result with them; `write` and `read` reach them only after the commit. Handles and maps that
  /// exist keep their length.
  NewArray append(std::string_view name, std::uint64_t rows);

  void remove(std::string_view name);
  void rename(std::string_view old_name, std::string_view new_name);
  /// Replaces all attributes of a plain array, whose bytes stay where they are.
  void set_attributes(std::string_view name, Attributes attributes);

  /// Replaces elements from `first` on, in the plain array that has this name in the transaction.
  /// For a committed one they wait in a log, which takes their size in the namespace; see `commit`.
  /// The rules for T are those of Array.
  template <class T>
  void write(std::string_view name, std::uint64_t first, std::span<const T> values) {
    write_as(detail::ElementType::of<T>(), name, first, std::as_bytes(values));
  }

  /// Fills `out` from `first` on with what the commit would leave in that array.
  template <class T>
  void read(std::string_view name, std::uint64_t first, std::span<T> out) const {
    read_as(detail::ElementType::of<T>(), name, first, std::as_writable_bytes(out));
  }

  /// Throws what `create` would throw for this name; for failing before long work.
  void require_unused(std::string_view name) const;

  /// Returns once the changes are as durable as the medium allows. It refuses while a writable
  /// map is open (Errc::busy) or if one was destroyed unclosed, and may then be called again. Any
  /// other failure ends the transaction. After Errc::io the changes may still have taken effect:
  /// reopen the namespace and look before making them again.
  ///
  /// It waits for the reads of committed arrays that it writes to, and fails if one is mapped.
  void commit();

 private:
  friend struct detail::Handles;
  explicit Transaction(std::unique_ptr<detail::Changes> state);
  [[nodiscard]] detail::Changes& changes() const;
  void write_as(const detail::ElementType& type, std::string_view name, std::uint64_t first,
                std::span<const std::byte> values);
  void read_as(const detail::ElementType& type, std::string_view name, std::uint64_t first,
               std::span<std::byte> out) const;

  std::unique_ptr<detail::Changes> state_;
};

}  // namespace pmgpu
