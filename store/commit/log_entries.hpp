#pragma once

#include <optional>
#include <span>
#include <vector>

#include "store/format/catalog_edit.hpp"
#include "store/sharing/retired_space.hpp"

namespace pmgpu::detail {

/// What the devices' logs take of one commit. Each form is encoded once, when a device first needs
/// it. It borrows its arguments.
class LogEntries {
 public:
  LogEntries(const Catalog& last, const Delta& delta, const RetiredSpace& retired)
      : last_(last), delta_(delta), retired_(retired) {}

  [[nodiscard]] const Catalog& catalog() const { return delta_.catalog; }
  /// For a log that goes on.
  [[nodiscard]] std::span<const std::byte> changes();
  /// For a new one.
  [[nodiscard]] std::span<const std::byte> whole();
  [[nodiscard]] bool has_whole() const { return !whole_.empty(); }
  /// What a log must keep for Writer::record_absences(), which may then use no free space.
  [[nodiscard]] std::uint64_t room_for_absence() const;

 private:
  const Catalog& last_;
  const Delta& delta_;
  const RetiredSpace& retired_;
  std::vector<std::byte> changes_;
  std::vector<std::byte> whole_;
};

}  // namespace pmgpu::detail
