#pragma once

#include <atomic>
#include <map>
#include <random>
#include <string>

#include <pmgpu/keyed_store.hpp>
#include <pmgpu/log.hpp>

#include "support/store/media.hpp"
#include "support/store/power_loss_medium.hpp"

namespace pmgpu::test {

/// The model of a namespace: each array's bytes, under "name" or "group/member". A group's step is
/// under "group#step", and an array with an edit that is not closed also has an empty
/// "name#unsealed".
using Contents = std::map<std::string, Bytes>;

/// It leaves out the objects that need a missing device. Logs and keyed stores have an entry for
/// each record or key.
Contents contents_of(const Namespace& ns);
/// A reader's logs and keyed stores are as of now, and its other objects are not.
Contents contents_but_logs(const Namespace& ns);
/// Its `first` has one too, with no bytes.
inline std::string record_label(const std::string& log, std::uint64_t number) {
  return log + '#' + std::to_string(number);
}
inline std::string first_label(const std::string& log, std::uint64_t first) {
  return log + "#first " + std::to_string(first);
}
/// From its first on.
std::vector<Bytes> records_of(const Log& log);
std::uint64_t append_to(Log& log, const std::vector<Bytes>& records);

/// The store itself has an entry too, "name#".
inline std::string key_label(const std::string& store, const std::string& key) {
  return store + "#key " + key;
}
using KeyedValues = std::map<std::string, Bytes>;
KeyedValues values_of(const KeyedStore& store);
void put(KeyedStore& store, const KeyedValues& values);

/// With those of its snapshots, each of which also has an empty entry with no name.
Contents everything_in(const Namespace& ns);
inline std::string snapshot_label(const std::string& snapshot, const std::string& name) {
  return '@' + snapshot + '/' + name;
}

Contents without_marks(Contents contents);
/// Whether `found` is `after`, but that any bytes of the array `name` may be as `before`.
bool has_any_mix_of_stores(Contents found, const std::string& name, const Contents& before,
                           const Contents& after);
/// Closes an edit of each array that has one which was never closed.
void seal_all(Namespace& ns);

std::string_view as_text(const Image& image);
using UseImage = std::function<void(const Image&)>;
/// Of the pages that are not yet durable: none, all, each alone and each left out. Of their words,
/// lines and sectors: every other one, and seeded random sets.
void for_each_crash_image(const Image& durable, const Image& live, std::mt19937& random,
                          const UseImage& use);

enum class Hardware : bool { pmem, disk };

/// Cuts the power at every barrier. From the bytes that are not yet durable it builds crash images,
/// recovers each with the real code, and compares what it finds with the model.
class CrashLab {
 public:
  /// It starts from a new namespace, unless it is given the bytes of one.
  explicit CrashLab(Hardware hardware = Hardware::pmem, std::string_view stored = {});

  /// The path that a GPU takes to write here.
  [[nodiscard]] Path path() const { return durable.is_disk ? Path::staged : Path::mapped; }
  Namespace open_writer();
  [[nodiscard]] Namespace open_reader() const { return medium_.open(); }
  [[nodiscard]] const fs::path& file() const { return medium_.path(); }
  /// Inverts one byte, durably.
  void damage(std::uint64_t offset);
  /// Recovery is crashed as well, after a kill at every barrier and after one in so many images.
  void watch(int crash_recovery_one_in = 0);

  /// Runs `change`, which leads to `in_flight`, and then requires that state alone.
  void acknowledge(const std::function<void()>& change);
  /// The same for stores to one unsealed array, which survive in any mix.
  void acknowledge_stores(const std::string& name, const std::function<void()>& change);
  void put(Namespace& ns, const std::string& name, const Bytes& bytes);

  [[nodiscard]] int images() const { return images_; }
  /// What was wrong with the first image that failed; empty if none has.
  [[nodiscard]] const std::string& loss() const { return loss_; }

  DurableState durable;
  Contents acknowledged;
  Contents in_flight;
  /// While it is set, a check may find that.
  bool has_mendable_damage = false;
  /// While it is set, it judges in place of the two states.
  std::function<bool(const Contents&)> judge;

 private:
  void crash_everywhere(const Image& before, const Image& live, bool in_recovery);
  void crash_recovery(const Image& before, const Image& live);
  void examine(const Image& image, bool superblock_may_be_torn = true);
  [[nodiscard]] std::string fault_of(const Image& image, bool superblock_may_be_torn) const;

  TestMedium medium_{MediumKind::memory};
  TempFolder folder_{"/dev/shm"};
  std::mt19937 random_{7};
  int crash_recovery_one_in_ = 0;
  std::optional<std::uint64_t> required_generation_;
  int images_ = 0;
  std::string loss_;
};

/// The next sync hangs until this is destroyed, which closes the namespace and waits for the thread
/// that was stuck to let go of it.
class StalledMedium {
 public:
  StalledMedium(CrashLab& lab, Namespace& ns);
  StalledMedium(const StalledMedium&) = delete;
  StalledMedium& operator=(const StalledMedium&) = delete;
  ~StalledMedium();

  void wait_until_met() const;

 private:
  CrashLab& lab_;
  Namespace& ns_;
  std::atomic<bool> met_{false};
  std::atomic<bool> over_{false};
};

/// Runs the recovery of the bench's hash table on its stored bytes. True if it then has every key
/// that was acknowledged, key k being at k - 1, has no wrong value, and takes the missing keys.
bool table_recovers(const Bytes& stored, std::span<const std::uint8_t> acknowledged);
/// What key k maps to there.
inline constexpr std::uint64_t kValuePerKey = 0x0101010101010101;

}  // namespace pmgpu::test
