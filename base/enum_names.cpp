#include <array>

#include <pmgpu/dtype.hpp>
#include <pmgpu/error.hpp>
#include <pmgpu/medium.hpp>
#include <pmgpu/path.hpp>

namespace pmgpu {
namespace {

using namespace std::string_view_literals;

template <class Enum, std::size_t kCount>
std::string_view name_of(Enum value, const std::array<std::string_view, kCount>& names) {
  const auto index = static_cast<std::size_t>(value);
  return index < kCount ? names[index] : "invalid";
}

}  // namespace

std::string_view to_string(Errc code) noexcept {
  return name_of(code, std::array{"invalid_argument"sv, "not_found"sv,
                                  "already_exists"sv,   "wrong_type"sv,
                                  "not_a_namespace"sv,  "unsupported_format"sv,
                                  "damaged"sv,          "busy"sv,
                                  "read_only"sv,        "no_space"sv,
                                  "over_budget"sv,      "path_unavailable"sv,
                                  "no_gpu"sv,           "cuda"sv,
                                  "bad_input"sv,        "io"sv,
                                  "changed"sv,          "timed_out"sv,
                                  "overflow"sv,         "device_missing"sv});
}

std::string_view to_string(Dtype dtype) noexcept {
  return name_of(dtype, std::array{"invalid"sv, "bool"sv, "int8"sv, "uint8"sv, "int16"sv,
                                   "uint16"sv, "int32"sv, "uint32"sv, "int64"sv, "uint64"sv,
                                   "float16"sv, "bfloat16"sv, "float32"sv, "float64"sv});
}

std::size_t size_of(Dtype dtype) noexcept {
  constexpr std::array<std::size_t, 14> kSizes{0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  const auto index = static_cast<std::size_t>(dtype);
  return index < kSizes.size() ? kSizes[index] : 0;
}

std::string_view to_string(MediumKind kind) noexcept {
  return name_of(kind, std::array{"memory"sv, "file"sv, "fsdax"sv, "devdax"sv, "block"sv});
}

std::string_view to_string(Durability durability) noexcept {
  return name_of(durability,
                 std::array{"none"sv, "unknown"sv, "sync"sv, "cache-flush"sv, "fence"sv});
}

std::string_view to_string(DeviceState state) noexcept {
  return name_of(state, std::array{"present"sv, "missing"sv, "stale"sv, "foreign"sv, "diverged"sv});
}

std::string_view to_string(Path path) noexcept {
  return name_of(path, std::array{"auto"sv, "mapped"sv, "p2p"sv, "page-cache"sv, "staged"sv});
}

}  // namespace pmgpu
