#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct sqlite3;

namespace pmgpu::bench {

/// Blobs by name, each stored durably: a write-ahead log, with `synchronous=full`.
class SqlitePuts {
 public:
  /// In files that go with it. Throws Errc::path_unavailable in a build without SQLite.
  explicit SqlitePuts(const std::filesystem::path& folder);

  void put(const std::string& name, std::span<const std::byte> bytes);

 private:
  std::shared_ptr<sqlite3> database_;
  std::shared_ptr<void> insert_;
};

}  // namespace pmgpu::bench
