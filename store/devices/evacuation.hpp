#pragma once

#include <optional>

#include <pmgpu/progress.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

struct Evacuation {
  unsigned device = 0;
  /// A device that is about to take its place. It gets its copies later.
  std::optional<unsigned> successor;
  /// It stays, as a volatile device, and its copies become second ones.
  bool stays = false;
  /// More devices that take nothing.
  DeviceMask barred;
  Progress progress;
};

struct Evacuated {
  /// After it, neither an object nor a snapshot needs the device. Readers of snapshots that have
  /// the device must be gone by then.
  CatalogEdit edit;
  std::uint64_t bytes_moved = 0;
};

/// Copies all that the device holds to the others, unless they have it. It first takes all the
/// space, and throws Errc::no_space with what is lacking, or Errc::device_missing with the objects.
Evacuated evacuate(const Writer& writer, const Evacuation& evacuation);

}  // namespace pmgpu::detail
