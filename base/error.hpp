#pragma once

// For .cpp files only: fmt does not compile under nvcc.
#include <fmt/core.h>

#include <string_view>
#include <utility>

#include <pmgpu/error.hpp>

namespace pmgpu::detail {

template <class Kind = Error, class... Args>
[[noreturn]] void fail(Errc code, fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(code, fmt::format(format, std::forward<Args>(args)...));
}

/// Whether a read that failed so has found stored bytes wrong or unreadable.
inline bool is_damage(Errc code) { return code == Errc::damaged || code == Errc::io; }

// What a caller must know beyond an error's code is in its type, and never in its text.

/// Its message opens with the array's name, so naming_place() adds none.
struct ArrayError : Error {
  using Error::Error;
};
/// A map for reading is in the way of a change in place.
struct ArrayIsMapped : ArrayError {
  using ArrayError::ArrayError;
};
struct RowOutOfRange : ArrayError {
  using ArrayError::ArrayError;
};

class SystemError : public Error {
 public:
  SystemError(const Error& error, int number) : Error(error), number_(number) {}
  /// The errno.
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

/// Throws "cannot <action> '<object>': <the system's words>", with the code that fits the errno.
[[noreturn]] void fail_system(int error_number, std::string_view action, std::string_view object);

}  // namespace pmgpu::detail
