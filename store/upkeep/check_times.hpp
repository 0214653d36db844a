#pragma once

// When each part of a namespace last passed a check. A check may not write to its namespace, so
// they lie in a file of the user's. Losing any only makes the next check read more.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/os/file.hpp"
#include "base/stopwatch.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

class CheckTimes {
 public:
  /// Without `older_than` every part is due, and nothing is kept. It borrows `report`.
  CheckTimes(const Store& store, std::optional<std::chrono::seconds> older_than,
             CheckReport& report);
  CheckTimes(const CheckTimes&) = delete;
  CheckTimes& operator=(const CheckTimes&) = delete;
  ~CheckTimes() { save(); }

  /// Empty if the user has no folder for it.
  static std::filesystem::path file_of(const Store& store);
  /// Names part of an array at its places. `salt` tells it from others.
  static std::uint64_t key_of(const ArrayRecord& array, Extent part, std::uint64_t salt = 0);
  static std::uint64_t key_of(const ArrayRecords& arrays, std::uint64_t salt);

  /// Whether any part may be left out.
  [[nodiscard]] bool may_skip() const { return older_than_.count() > 0; }
  /// In seconds since 1970; 0 if it has never passed.
  [[nodiscard]] std::int64_t last_passed(std::uint64_t key) const;
  /// Runs `check` if the part is due. That says whether it has passed, unless it throws.
  void check_if_due(std::uint64_t key, std::uint64_t bytes, const std::function<bool()>& check);
  /// After a check that has come to every part: forgets those that are gone.
  void forget_the_rest();

 private:
  /// The file is these, end to end. Of one key the last counts.
  struct Entry {
    std::uint64_t key;
    std::int64_t time;
  };
  struct Known {
    std::int64_t time = 0;
    bool is_met = false;
  };

  void note(std::uint64_t key, std::int64_t time);
  void save() noexcept;
  void rewrite() noexcept;

  std::chrono::seconds older_than_;
  CheckReport& report_;
  std::optional<File> file_;
  std::unordered_map<std::uint64_t, Known> known_;
  std::vector<Entry> unsaved_;
  Stopwatch since_saving_;
};

}  // namespace pmgpu::detail
