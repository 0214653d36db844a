#pragma once

// How a call crosses from Python into the library. Whatever may wait for a lock lets go of the GIL,
// since the lock's holder may be waiting for the GIL to look for Ctrl-C.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include <pmgpu/progress.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::python {

namespace nb = nanobind;
using namespace detail;

/// As it ends, it warns of the damage that has been mended.
class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

using WithoutGil = nb::call_guard<GilReleased>;

/// For work that has released it.
void run_with_gil(const std::function<void()>& work);

/// Runs `work` without the GIL, and stops it if a signal's handler raises.
void run_interruptibly(const std::function<void()>& work);

template <class Work>
auto interruptibly(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_interruptibly(work);
  } else {
    std::optional<decltype(work())> result;
    run_interruptibly([&] { result.emplace(work()); });
    return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): or it threw
  }
}

/// Lets run_interruptibly() stop work that has no loop of its own to poll in.
Progress polling_progress();

/// From now on the library's errors are raised as what `make_error` returns. It is kept for good.
void translate_errors(nb::callable make_error);

/// The enumerator from `first` to `last` that to_string() gives this name.
template <class Enum>
Enum enum_named(std::string_view name, Enum first, Enum last, std::string_view what) {
  std::string known;
  for (auto code = static_cast<int>(first); code <= static_cast<int>(last); ++code) {
    const std::string_view own_name = to_string(static_cast<Enum>(code));
    if (own_name == name) return static_cast<Enum>(code);
    known += fmt::format("{}{}", known.empty() ? "" : ", ", own_name);
  }
  fail(Errc::invalid_argument, "{} is no {}; there are {}", quote(name), what, known);
}

template <class Value>
Value choice_named(std::string_view name, std::string_view what,
                   std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::string known;
  for (const auto& [own_name, value] : choices) {
    if (own_name == name) return value;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", own_name);
  }
  fail(Errc::invalid_argument, "{} is {}, which is not one of {}", what, quote(name), known);
}

template <class T>
using VectorIn = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using VectorOut = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

template <class T>
std::span<const T> span_of(const VectorIn<T>& values) {
  return {values.data(), values.size()};
}

template <class T>
VectorOut<T> to_numpy(std::vector<T> values) {
  auto* const kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept,
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return {kept->data(), {kept->size()}, owner};
}

inline std::vector<std::string_view> views_of(const std::vector<nb::bytes>& names) {
  std::vector<std::string_view> views;
  views.reserve(names.size());
  for (const nb::bytes& name : names) views.emplace_back(name.c_str(), name.size());
  return views;
}

/// Python then decodes them as it does file names.
inline std::vector<std::filesystem::path> to_paths(const std::vector<std::string>& names) {
  return {names.begin(), names.end()};
}

/// Python passes memory as an address and a size, and keeps its owner alive.
inline std::span<std::byte> bytes_at(std::uintptr_t address, std::uint64_t size) {
  return {reinterpret_cast<std::byte*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace pmgpu::python
