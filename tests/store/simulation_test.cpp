// Seeded histories of a namespace against a model, with the power cut at every sync.

#include <fmt/format.h>

#include <pmgpu/maintenance.hpp>

#include "store/handles.hpp"
#include "store/media.hpp"
#include "store/space/resizing.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/model.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

enum class Crashes : bool { no, at_every_sync };
/// With them recovery is not crashed too, since it settles their slabs in many more syncs.
enum class Logs : bool { no, yes };

class Simulation {
 public:
  Simulation(std::uint64_t seed, Crashes crashes, Logs logs)
      : crashes_(crashes),
        logs_(logs),
        draw_(seed),
        lab_(seed % 2 == 0 ? Hardware::pmem : Hardware::disk) {
    watch();
  }
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() { draw_.close_logs(); }

  /// What went wrong; empty if nothing did.
  std::string run(int steps) {
    for (int step = 0; step < steps; ++step) {
      try {
        take_step();
        check_readers();
      } catch (const std::exception& error) {
        return fmt::format("step {}: {}", step, error.what());
      }
      if (!lab_.loss().empty()) return fmt::format("step {}: {}", step, lab_.loss());
    }
    return "";
  }

  [[nodiscard]] int images() const { return lab_.images(); }

 private:
  static constexpr int kRecoveryOneIn = 200;

  /// It follows changes in place to the arrays that it opened with, and keeps their lengths.
  struct Reader {
    Namespace ns;
    Model::Arrays arrays;
  };
  /// In a snapshot, named or passing.
  struct FixedArray {
    Array array;
    Bytes bytes;
  };

  static void require(bool condition, const char* otherwise) {
    if (!condition) throw std::logic_error(otherwise);
  }

  void watch() {
    lab_.durable.at_sync = nullptr;
    if (crashes_ == Crashes::at_every_sync) lab_.watch(logs_ == Logs::yes ? 0 : kRecoveryOneIn);
  }

  void take_step() {
    const std::uint64_t kind = draw_.below(35);
    if (kind < 3) return change_readers();
    if (kind < 5) return change_fixed_arrays();
    if (kind == 5) return restart_writer();
    if (kind == 6) return draw_.below(2) == 0 ? damage_metadata() : damage_data();
    if (kind == 33) return damage_mendably();
    if (kind == 7) lab_.durable.is_full = !lab_.durable.is_full;
    if (kind == 8) return compact();
    if (kind < 11) return sync_backup();
    if (kind < 13 && model_.plain_arrays() > 0) return apply(draw_.edit(model_));
    const Change change = draw_change();
    draw_.below(12) == 0 ? apply_with_a_failed_sync(change) : apply(change);
  }

  Change draw_change() {
    const std::uint64_t kind = draw_.below(logs_ == Logs::yes ? 41 : 21);
    if (kind > 30) return draw_.keyed_change(model_);
    if (kind > 20) return draw_.log_change(model_);
    if (kind < 5) return draw_.snapshot_change(model_);
    if (kind < 7) return draw_.checkpoint_save(model_);
    return kind < 9 && model_.plain_arrays() > 0 ? draw_.batch(model_) : draw_.transaction(model_);
  }

  void adopt(const Model& next) {
    model_ = next;
    for (const auto& [name, array] : model_.arrays) newest_[array.identity] = array.bytes;
    // A restore has taken rows that these have.
    std::erase_if(readers_, [&](const Reader& reader) {
      return std::ranges::any_of(reader.arrays, [&](const auto& entry) {
        return newest_[entry.second.identity].size() < entry.second.bytes.size();
      });
    });
  }

  void apply(const Change& change) {
    lab_.in_flight = change.next.contents();
    try {
      const auto make = [&] { change.make(ns_); };
      change.edited.empty() ? lab_.acknowledge(make) : lab_.acknowledge_stores(change.edited, make);
      adopt(change.next);
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || !lab_.durable.is_full) throw;
      lab_.in_flight = lab_.acknowledged;
      lab_.judge = nullptr;
    }
    require(everything_in(ns_) == lab_.acknowledged, "the writer differs");
    for (const auto& [name, array] : model_.arrays) {
      require(
          lab_.has_mendable_damage || !Model::is_plain(name) || has_exact_parity(ns_.array(name)),
          "parity is wrong");
    }
  }

  void apply_with_a_failed_sync(const Change& change) {
    lab_.durable.is_full = false;
    lab_.in_flight = change.next.contents();
    // Without a change in its bytes, nothing would tell whether it has replaced an array.
    if (lab_.in_flight == lab_.acknowledged) return;
    lab_.durable.at_sync = [left = draw_.below(9)](const Image&) mutable {
      if (left-- == 0) throw Error(Errc::io, "stopped");
    };
    try {
      change.make(ns_);
    } catch (const Error& error) {
      if (error.code() != Errc::io) throw;
    }
    watch();
    restart_writer();
    const Contents found = everything_in(ns_);
    if (found == lab_.in_flight) adopt(change.next);
    lab_.acknowledged = lab_.in_flight = model_.contents();
    require(found == lab_.acknowledged, "a failed commit is half there");
  }

  void close_writer() {
    draw_.close_logs();
    static_cast<void>(Namespace(std::move(ns_)));
  }
  void restart_writer() {
    close_writer();
    ns_ = lab_.open_writer();
  }

  void compact() {
    apply({[](Namespace& ns) { compact_store(store_of(ns), {}); }, model_});
  }

  void sync_backup() {
    const CopyReport report = copy_objects(lab_.file(), backup_, {.sync = true});
    const Namespace backup = Namespace::open(backup_);
    require(report.skipped.empty() && backup.check().ok(), "a sync has failed");
    require(contents_of(backup) == contents_of(ns_), "the backup differs");
  }

  /// One copy of something that has two, which the next writer mends.
  void damage_metadata() {
    const Superblock superblock = store_of(ns_)->reread().superblock;
    close_writer();
    const std::uint64_t copy = draw_.below(2);
    lab_.damage(superblock.catalog_bytes > 0 && draw_.below(2) == 0
                    ? superblock.catalog_offsets[copy] + draw_.below(superblock.catalog_bytes)
                    : kSuperblockOffsets[copy] + draw_.below(kBlockBytes));
    check_readers();
    require(everything_in(lab_.open_reader()) == lab_.acknowledged, "a rollback");
    lab_.durable.at_sync = nullptr;  // the lab takes a damaged catalog for a loss
    ns_ = lab_.open_writer();
    watch();
  }

  /// It must be found, and must not reach the backup.
  void damage_data() {
    if (model_.plain_arrays() == 0) return;
    const std::string name = draw_.name_in(model_);
    const ArrayRecord record = record_of(ns_.array(name));
    const auto flip = [&, at = draw_.below(record.bytes)] {
      ruin([&](std::uint64_t place) { lab_.damage(place); }, record, at);
    };
    flip();
    require(fails(Errc::damaged, "checksum", [&] { get(ns_, name); }), "damage was read");
    require(std::ranges::count(ns_.check().damaged, name) == 1, "damage was not found");
    static_cast<void>(copy_objects(lab_.file(), backup_, {.sync = true}));
    require(Namespace::open(backup_).check().ok(), "the backup is damaged");
    flip();
    sync_backup();
  }

  /// In data or parity. The next change meets it, with the power cut at every sync as ever.
  void damage_mendably() {
    if (model_.plain_arrays() == 0) return;
    {
      const ArrayRecord record = record_of(ns_.array(draw_.name_in(model_)));
      const std::uint64_t at = draw_.below(record.bytes);
      std::vector<std::uint64_t> places;
      ruin([&](std::uint64_t place) { places.push_back(place); }, record, at);
      lab_.damage(places.at(draw_.below(2)));
    }
    lab_.has_mendable_damage = true;
    require(everything_in(lab_.open_reader()) == lab_.acknowledged, "damage was not mended");
    // Another handle's hold on the old place would keep the damage out of the repair's reach.
    readers_.clear();
    fixed_.clear();
    draw_.below(4) == 0 ? apply(draw_.edit(model_)) : apply(draw_change());
    const CheckReport report = ns_.check({.repair = true});
    require(report.ok(), report.problems.empty() ? "it is unverified" : report.problems[0].c_str());
    lab_.has_mendable_damage = false;
  }

  void change_readers() {
    const std::size_t place = draw_.below(3);
    if (place >= readers_.size()) return readers_.push_back({lab_.open_reader(), model_.arrays});
    Reader& reader = readers_[place];
    if (draw_.below(2) == 0) {
      reader = {wrap(reopen_reader(lab_.file(), *store_of(reader.ns))), model_.arrays};
    } else {
      readers_.erase(readers_.begin() + static_cast<long>(place));
    }
  }

  void change_fixed_arrays() {
    if (fixed_.size() > draw_.below(4)) return void(fixed_.erase(fixed_.begin()));
    if (!model_.snapshots.empty() && draw_.below(2) == 0) {
      const auto& [snapshot, arrays] = *model_.snapshots.begin();
      const Namespace past = Namespace::open_snapshot(lab_.file(), snapshot);
      for (const auto& [name, array] : arrays) {
        if (Model::is_plain(name)) fixed_.push_back({past.array(name), array.bytes});
      }
    } else if (!readers_.empty()) {
      for (const auto& [name, bytes] : seen_by(readers_.front())) {
        if (Model::is_plain(name))
          fixed_.push_back({passing(readers_.front().ns.array(name)), bytes});
      }
    }
  }

  Contents seen_by(const Reader& reader) {
    Contents contents;
    for (const auto& [name, array] : reader.arrays) {
      if (Model::is_of_log(name) || Model::is_keyed(name)) continue;
      const Bytes& now = newest_[array.identity];
      contents[name] = {now.begin(), now.begin() + std::ssize(array.bytes)};
    }
    return contents;
  }

  void check_readers() {
    // One that does not look misses whole logs.
    for (const Reader& reader : readers_) {
      if (draw_.below(4) != 0) continue;
      require(contents_but_logs(reader.ns) == seen_by(reader), "a reader differs");
      require(!Handles::state(ns_) || !ns_.contains("log") ||
                  records_of(Log(reader.ns, "log")) == records_of(Log(ns_, "log")),
              "a reader's log differs");
    }
    for (const auto& [array, bytes] : fixed_) {
      require(draw_.below(4) != 0 || array.to_vector<std::uint8_t>() == bytes,
              "a snapshot differs");
    }
  }

  Crashes crashes_;
  Logs logs_;
  Draw draw_;
  CrashLab lab_;
  Namespace ns_ = lab_.open_writer();
  TempFolder folder_{"/dev/shm"};
  fs::path backup_ = folder_ / "backup.pm";
  Model model_;
  std::map<std::uint64_t, Bytes> newest_;  // by identity, of removed arrays too
  std::vector<Reader> readers_;
  std::vector<FixedArray> fixed_;
};

class SimulationTest : public testing::TestWithParam<std::uint64_t> {};

INSTANTIATE_TEST_SUITE_P(Seed, SimulationTest, seeds(), testing::PrintToStringParamName());

TEST_P(SimulationTest, NothingThatWasAcknowledgedIsLost) {
  Simulation simulation(GetParam(), Crashes::at_every_sync, Logs::no);
  EXPECT_EQ(simulation.run(80), "");
  RecordProperty("images", simulation.images());
}

TEST_P(SimulationTest, NorIsAnyRecordOrKey) {
  Simulation simulation(GetParam(), Crashes::at_every_sync, Logs::yes);
  EXPECT_EQ(simulation.run(40), "");
  RecordProperty("images", simulation.images());
}

// With no crash images, a history can be long enough for arrays to move and snapshots to pile up.
TEST_P(SimulationTest, ALongHistoryMatchesTheModel) {
  Simulation simulation(GetParam(), Crashes::no, Logs::yes);
  EXPECT_EQ(simulation.run(1500), "");
}

}  // namespace
}  // namespace pmgpu::test
