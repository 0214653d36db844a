#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/budget.hpp"
#include "base/os/file.hpp"
#include "base/os/mapping.hpp"

namespace pmgpu::detail {

/// Where intermediate data goes: into `memory` while it lasts, then into files in `folder`.
struct Scratch {
  Budget memory;
  std::filesystem::path folder;

  /// Throws Errc::no_space unless `bytes` fit, in memory and the folder together.
  void require_room(std::uint64_t bytes) const;
};

/// Intermediate bytes of any length. Its file has no name, so nothing outlives the process.
class Spool {
 public:
  explicit Spool(Scratch scratch) : scratch_(std::move(scratch)) {}

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Adds `bytes` of room and returns where it starts.
  std::uint64_t extend(std::uint64_t bytes);
  void append(std::span<const std::byte> bytes) { write(extend(bytes.size()), bytes); }

  /// Several threads may read and write at once, but not during extend().
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void read(std::uint64_t offset, std::span<std::byte> out) const;
  /// For a reader that began at `first` and never looks back, after each read. What it has passed
  /// leaves the file and the page cache, and so is not written back.
  void discard(std::uint64_t first, Extent last_read) const;

 private:
  struct Piece {
    Budget::Charge charge;
    std::shared_ptr<Mapping> memory;
  };
  [[nodiscard]] std::uint64_t memory_bytes() const;
  [[nodiscard]] std::span<std::byte> memory_at(std::uint64_t offset, std::uint64_t most) const;

  Scratch scratch_;
  std::vector<Piece> pieces_;
  std::optional<File> overflow_;
  std::uint64_t size_ = 0;
};

}  // namespace pmgpu::detail
