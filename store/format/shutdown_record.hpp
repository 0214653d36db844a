#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "base/medium/medium.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

/// Tells whether the modules had an unsafe shutdown while the namespace had a writer, and remembers
/// it until a check has passed. docs/format.md has its bytes. It borrows its arguments.
class ShutdownRecord {
 public:
  ShutdownRecord(Medium& medium, const Uuid& uuid, std::function<void()> sync)
      : medium_(medium), uuid_(uuid), sync_(std::move(sync)) {}

  /// A writer also notes that it is there, before it writes any data.
  void open(Mode mode);
  /// All that the writer wrote has been flushed.
  void close();

  [[nodiscard]] bool data_is_in_doubt() const { return in_doubt_; }
  void clear_doubt();

 private:
  void store(bool has_writer);

  Medium& medium_;
  const Uuid& uuid_;
  std::function<void()> sync_;
  std::optional<ShutdownCount> now_;
  bool noted_writer_ = false;
  bool in_doubt_ = false;
};

/// Those of all devices. Any thread may call it.
class ShutdownRecords {
 public:
  ShutdownRecords(const Uuid& uuid, std::function<void()> sync)
      : uuid_(uuid), sync_(std::move(sync)) {}

  /// Opens that of one more.
  void watch(Medium& medium, Mode mode);
  void forget(const Medium& medium);
  void close();

  [[nodiscard]] bool data_is_in_doubt() const;
  void clear_doubt();

 private:
  const Uuid& uuid_;
  const std::function<void()> sync_;
  mutable std::mutex mutex_;  // guards the rest
  std::map<const Medium*, ShutdownRecord> records_;
};

}  // namespace pmgpu::detail
