#pragma once

#include <memory>
#include <string>
#include <vector>

#include <pmgpu/devices.hpp>

#include "store/devices/copies.hpp"

namespace pmgpu::detail {

/// Gives whole objects other copies, some objects to a commit. Readers keep the old places. It
/// borrows its arguments.
class Placer {
 public:
  Placer(const Writer& writer, const Progress& progress, PlaceReport& report)
      : writer_(writer), progress_(progress), report_(report), maker_(writer) {}

  /// Takes the space for the object, which is not planned yet. If it throws, it has taken none.
  void plan(const std::string& name, DeviceChoice choice, const CopyWish& wish);
  /// The same for one of its arrays alone.
  void plan(const ArrayKey& key, const CopyWish& wish);
  /// Plans the copies that it lacks on `devices`. The report tells of a failure.
  void fill(const std::string& name, DeviceMask devices);
  /// An object that cannot be read is skipped.
  void commit();

 private:
  struct Planned {
    std::string name;
    DeviceChoice choice;
    std::map<ArrayKey, CopyPlan> arrays;
  };

  const Writer& writer_;
  const Progress& progress_;
  PlaceReport& report_;
  CopyMaker maker_;
  std::vector<Planned> planned_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

/// Gives every object the copies that it lacks on `devices`, as far as it can.
void fill_copies(const Writer& writer, DeviceMask devices, const Progress& progress,
                 PlaceReport& report);

}  // namespace pmgpu::detail
