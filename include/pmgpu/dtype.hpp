#pragma once

#if __cplusplus < 202002L
#error "pmgpu needs C++20; in CMake, set CMAKE_CUDA_STANDARD to 20 or leave it unset"
#endif

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

// CUDA's 16-bit floats, declared so that this header needs no CUDA.
struct __half;         // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace pmgpu {

/// An element type. The values are stored, so they never change.
enum class Dtype : std::uint16_t {
  boolean = 1,
  int8 = 2,
  uint8 = 3,
  int16 = 4,
  uint16 = 5,
  int32 = 6,
  uint32 = 7,
  int64 = 8,
  uint64 = 9,
  float16 = 10,
  bfloat16 = 11,
  float32 = 12,
  float64 = 13,
};

/// NumPy's name for the type.
std::string_view to_string(Dtype dtype) noexcept;

/// Bytes per element; 0 for a value that names no type.
std::size_t size_of(Dtype dtype) noexcept;

namespace detail {

template <class T>
constexpr std::optional<Dtype> find_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return Dtype::boolean;
  } else if constexpr (std::is_same_v<T, char>) {
    return Dtype::uint8;  // its sign differs between platforms; stored text must not
  } else if constexpr (std::is_integral_v<T>) {
    if (sizeof(T) > 8) return std::nullopt;
    constexpr int kWidthStep = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    constexpr Dtype kNarrowest = std::is_signed_v<T> ? Dtype::int8 : Dtype::uint8;
    return static_cast<Dtype>(static_cast<int>(kNarrowest) + (2 * kWidthStep));
  } else if constexpr (std::is_same_v<T, __half>) {
    return Dtype::float16;
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return Dtype::bfloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return Dtype::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Dtype::float64;
  } else {
    return std::nullopt;
  }
}

/// The C++ type through which a caller views an array, erased.
struct ElementType {
  std::optional<Dtype> dtype;  ///< none for structs and std::byte
  std::size_t bytes = 1;
  bool views_any_array = false;

  template <class T>
  static constexpr ElementType of() {
    using Plain = std::remove_cv_t<T>;
    static_assert(std::is_trivially_copyable_v<Plain> || find_dtype<Plain>().has_value(),
                  "stored elements must be trivially copyable");
    return {find_dtype<Plain>(), sizeof(T), std::is_same_v<Plain, std::byte>};
  }
};

}  // namespace detail

/// The element type that stores T. Structs have none: they are views of a uint8 array.
template <class T>
  requires(detail::find_dtype<std::remove_cv_t<T>>().has_value())
inline constexpr Dtype kDtypeOf = *detail::find_dtype<std::remove_cv_t<T>>();

}  // namespace pmgpu
