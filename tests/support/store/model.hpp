#pragma once

// What a namespace of uint8 arrays should hold, and random changes to both.

#include <cstdlib>
#include <functional>
#include <map>
#include <random>
#include <sstream>
#include <string>

#include "support/store/crash_lab.hpp"

namespace pmgpu::test {

struct Model {
  struct Array {
    /// It stays through writes, appends, renames and restores.
    std::uint64_t identity = 0;
    Bytes bytes;
  };
  /// A checkpoint, a log and a keyed store have entries as in Contents, which come after the plain
  /// arrays.
  using Arrays = std::map<std::string, Array>;

  static bool is_plain(const std::string& name) { return name.size() == 1; }
  static bool is_of_log(const std::string& name) { return name.starts_with("log#"); }
  static bool is_keyed(const std::string& name) { return name.starts_with("kv#"); }

  Arrays arrays;
  std::map<std::string, Arrays> snapshots;

  [[nodiscard]] std::uint64_t plain_arrays() const;
  /// As everything_in() gives it.
  [[nodiscard]] Contents contents() const;
};

struct Change {
  std::function<void(Namespace&)> make;
  Model next;
  /// The array whose stores may survive in any mix, if it is an edit.
  std::string edited;
};

/// PMGPU_TEST_SEEDS, such as "100 200", gives others: the first, and the end.
inline auto seeds() {
  const char* const named = std::getenv("PMGPU_TEST_SEEDS");
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::istringstream(named != nullptr ? named : "0 4") >> first >> end;
  return testing::Range(first, end);
}

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : random_(seed) {}

  std::uint64_t below(std::uint64_t count) { return random_() % count; }
  /// Of one of its plain arrays, of which there is at least one.
  std::string name_in(const Model& model);

  /// Of puts, removals, renames, writes and appends.
  Change transaction(const Model& model);
  Change edit(const Model& model);
  Change batch(const Model& model);
  Change checkpoint_save(const Model& model);
  /// It makes, removes or restores one.
  Change snapshot_change(const Model& model);
  /// It makes or removes the log, appends to it, or cuts it off.
  Change log_change(const Model& model);
  /// It makes or clears the keyed store, or puts or erases keys.
  Change keyed_change(const Model& model);
  /// Their slabs stay open until then.
  void close_logs() {
    log_.reset();
    keyed_.reset();
  }

 private:
  using Part = std::function<void(Transaction&)>;

  std::string any_name() { return {static_cast<char>('a' + below(6))}; }
  Bytes any_bytes();
  /// Changes some of the first `length` of `bytes`, and returns where the new values start.
  std::pair<std::uint64_t, Bytes> overwrite(Bytes& bytes, std::uint64_t length);
  Part change_within(const std::string& name, std::uint64_t committed_length, Bytes& bytes);
  Part put(const std::string& name, Model& next);

  std::mt19937_64 random_;
  std::uint64_t arrays_made_ = 0;
  std::optional<Log> log_;
  std::optional<KeyedStore> keyed_;
};

}  // namespace pmgpu::test
