#pragma once

// What a catalog says of a namespace's devices. The top four bits of an offset are the number of
// its device.

#include <bit>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>

#include <pmgpu/medium.hpp>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// The last number is left out, so that no extent ends past 2^64.
inline constexpr unsigned kMostDevices = 15;

constexpr unsigned device_of(std::uint64_t offset) {
  return static_cast<unsigned>(offset / kLargestSize);
}
constexpr std::uint64_t start_of_device(unsigned device) { return device * kLargestSize; }
constexpr std::uint64_t offset_in_device(std::uint64_t offset) { return offset % kLargestSize; }
constexpr Extent extent_in_device(Extent extent) {
  return {offset_in_device(extent.offset), extent.bytes};
}

/// A set of device numbers, which a loop visits in ascending order.
struct DeviceMask {
  std::uint16_t bits = 0;

  static constexpr DeviceMask of(unsigned device) {
    return {static_cast<std::uint16_t>(1U << device)};
  }
  static constexpr DeviceMask all() { return {(1U << kMostDevices) - 1}; }

  explicit constexpr operator bool() const { return bits != 0; }
  [[nodiscard]] constexpr bool has(unsigned device) const { return bool(*this & of(device)); }
  [[nodiscard]] constexpr int count() const { return std::popcount(bits); }
  [[nodiscard]] constexpr unsigned first() const { return std::countr_zero(bits); }

  constexpr DeviceMask operator|(DeviceMask other) const {
    return {static_cast<std::uint16_t>(bits | other.bits)};
  }
  constexpr DeviceMask operator&(DeviceMask other) const {
    return {static_cast<std::uint16_t>(bits & other.bits)};
  }
  constexpr DeviceMask operator-(DeviceMask other) const {
    return {static_cast<std::uint16_t>(bits & ~other.bits)};
  }
  constexpr DeviceMask& operator|=(DeviceMask other) { return *this = *this | other; }
  constexpr DeviceMask& operator-=(DeviceMask other) { return *this = *this - other; }
  auto operator<=>(const DeviceMask&) const = default;

  // It is its own iterator.
  [[nodiscard]] constexpr DeviceMask begin() const { return *this; }
  [[nodiscard]] static constexpr DeviceMask end() { return {}; }
  constexpr unsigned operator*() const { return first(); }
  constexpr DeviceMask& operator++() { return *this -= of(first()); }
};

/// Where an object's arrays should have their copies. By default they have one, anywhere.
struct DeviceChoice {
  DeviceMask named;      ///< by the user
  DeviceMask automatic;  ///< second copies that `place --auto` has made, and may take back

  [[nodiscard]] DeviceMask all() const { return named | automatic; }
  bool operator==(const DeviceChoice&) const = default;
};

/// One commit, told apart from that of the same generation in another history.
struct CommitId {
  std::uint64_t generation = 0;
  std::uint64_t stamp = 0;  ///< of its writer

  bool operator==(const CommitId&) const = default;
};

struct DeviceRecord {
  std::uint64_t id = 0;
  /// Absolute. A writer last found it there.
  std::string path;
  MediumKind kind{};
  /// It holds only second copies.
  bool is_volatile = false;
  std::uint64_t size = 0;
  std::uint64_t max_size = 0;
  /// The generation that added it.
  std::uint64_t joined = 0;
  /// While commits go on without it, the last one that was meant for it.
  std::optional<CommitId> left;
  /// Whether that one is known to have reached it.
  bool has_got_left = false;

  bool operator==(const DeviceRecord&) const = default;
};

/// By number.
using DeviceTable = std::map<unsigned, DeviceRecord>;

inline DeviceMask devices_where(const DeviceTable& table, const auto& condition) {
  DeviceMask found;
  for (const auto& [number, device] : table) {
    if (condition(device)) found |= DeviceMask::of(number);
  }
  return found;
}

inline DeviceMask volatile_devices(const DeviceTable& table) {
  return devices_where(table, [](const DeviceRecord& device) { return device.is_volatile; });
}

/// The durable devices that the commit with this table is written to.
inline DeviceMask members_of(const DeviceTable& table) {
  return devices_where(table,
                       [](const DeviceRecord& each) { return !each.is_volatile && !each.left; });
}

}  // namespace pmgpu::detail
