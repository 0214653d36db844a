#pragma once

#include "support/store/crash_lab.hpp"

namespace pmgpu::test {

using Paths = std::vector<std::string>;

/// A namespace on the file `a_`, on a disk. `b_` and `c_` are beside it, and `cache_` is on tmpfs.
class DevicesTest : public testing::Test {
 protected:
  void close() { static_cast<void>(Namespace(std::move(ns_))); }
  void reopen(const std::string& by) {
    close();
    ns_ = Namespace::open(by, Mode::write);
  }
  PlaceReport place(const std::string& name, const Paths& on) {
    return ns_.place({{name}, {on.begin(), on.end()}});
  }
  [[nodiscard]] Paths devices_of(std::string_view name) const { return ns_.describe(name).devices; }

  /// With "x" on both `a_` and `b_`.
  void make_mirror() {
    ns_.attach(b_);
    put(ns_, "x", x_);
    place("x", {a_, b_});
  }

  /// What a reader finds while `device` is away.
  static Contents contents_without(const std::string& device, const std::string& by) {
    fs::rename(device, device + ".away");
    const Namespace reader = Namespace::open(by);
    fs::rename(device + ".away", device);
    return contents_of(reader);
  }

  static DeviceState state_of(const Namespace& ns, const std::string& path) {
    const auto devices = ns.info().devices;
    return std::ranges::find(devices, path, &NamespaceDevice::path)->state;
  }

  TempFolder disk_;
  TempFolder memory_{"/dev/shm"};
  std::string a_ = disk_ / "a.pm";
  std::string b_ = disk_ / "b.pm";
  std::string c_ = disk_ / "c.pm";
  std::string cache_ = memory_ / "cache.pm";
  Namespace ns_ = Namespace::create(a_);
  Bytes x_ = random_bytes(100'000, 1);
  Bytes y_ = random_bytes(50'000, 2);
};

}  // namespace pmgpu::test
