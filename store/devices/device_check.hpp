#pragma once

// The part of a check that concerns devices and copies.

#include <functional>
#include <string>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Reports the durable devices that are not present.
void check_devices(const Store& store, CheckReport& report);
/// Renews the volatile ones, and makes all copies that objects lack.
void repair_devices(const Writer& writer, const Progress& progress, CheckReport& report);
/// Reports an object that lacks copies. False if it cannot be read for want of a device.
bool check_presence(const Store& store, const std::string& name, const ObjectRecord& object,
                    CheckReport& report);

/// Checks each copy of one array alone, in any number of steps.
class CopyCheck {
 public:
  /// It throws what `check` does once no copy is left that has passed.
  void check_each(const StoredArray& array, const std::function<void(const StoredArray&)>& check);
  [[nodiscard]] DeviceMask unsound() const { return unsound_; }
  /// One for each of those, in words.
  [[nodiscard]] std::vector<std::string> faults(const Store& store, const std::string& name) const;
  /// Reports the copies that have failed, or with a `repairer` replaces them.
  void conclude(const Store& store, const ArrayKey& key, const Writer* repairer,
                CheckReport& report) const;

 private:
  DeviceMask unsound_;
};

}  // namespace pmgpu::detail
