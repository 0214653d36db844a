// Seeded histories of a namespace against a model, with the power cut at every sync.

#include <fmt/format.h>

#include <cstdlib>

#include "store/media.hpp"
#include "store/space/resizing.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed)
      : random_(seed), lab_(seed % 2 == 0 ? Hardware::pmem : Hardware::disk) {
    lab_.watch(kRecoveryOneIn);
  }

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

  /// A reader follows changes in place, so it shares the bytes of each array that it has.
  using Model = std::map<std::string, std::shared_ptr<Bytes>>;
  struct Reader {
    Namespace ns;
    Model model;
  };
  /// A change that has been drawn.
  struct Change {
    std::function<void()> make;
    Model next;
    /// For one in place: the array and its new bytes.
    std::shared_ptr<Bytes> target;
    Bytes bytes;
  };

  std::uint64_t draw(std::uint64_t count) { return random_() % count; }
  std::string any_name() { return {static_cast<char>('a' + draw(6))}; }

  void take_step() {
    const std::uint64_t kind = draw(20);
    if (kind < 3) return change_readers();
    if (kind == 3) return restart_writer();
    if (kind == 4) return damage_metadata();
    if (kind == 5) lab_.durable.is_full = !lab_.durable.is_full;
    if (kind == 6) return apply({[&] { compact_store(store_of(ns_), {}); }, model_});
    const Change change = kind < 10 && !model_.empty() ? draw_write() : draw_transaction();
    draw(12) == 0 ? apply_with_a_failed_sync(change) : apply(change);
  }

  Change draw_write() {
    const auto& entry = *std::next(model_.begin(), static_cast<long>(draw(model_.size())));
    const std::string name = entry.first;
    const std::shared_ptr<Bytes>& target = entry.second;
    const std::uint64_t first = draw(target->size());
    const Bytes values = random_bytes(1 + draw(target->size() - first), random_());
    Change change{[=, this] { write_to(ns_, name, first, values); }, model_, target, *target};
    std::ranges::copy(values, &change.bytes[first]);
    return change;
  }

  Change draw_transaction() {
    Model next = model_;
    std::vector<std::function<void(Transaction&)>> parts;
    for (std::uint64_t left = 1 + draw(3); left > 0; --left) {
      const std::string name = any_name();
      const std::string other = any_name();
      if (next.contains(name) && !next.contains(other) && draw(2) == 0) {
        parts.emplace_back([=](Transaction& tx) { tx.rename(name, other); });
        next[other] = next.extract(name).mapped();
        continue;
      }
      if (next.erase(name) > 0) parts.emplace_back([=](Transaction& tx) { tx.remove(name); });
      if (draw(4) == 0) continue;
      const Bytes bytes = random_bytes(1 + draw(draw(6) == 0 ? 40'000 : 5000), random_());
      // Long ones fill the log's blocks, and make it begin anew.
      const Attributes attributes{{"text", std::string(draw(draw(3) == 0 ? 5000 : 50), 'a')}};
      parts.emplace_back([=](Transaction& tx) {
        tx.create<std::uint8_t>(name, {bytes.size()}, attributes).write<std::uint8_t>(0, bytes);
      });
      next[name] = std::make_shared<Bytes>(bytes);
    }
    const auto make = [this, parts] {
      Transaction tx = ns_.begin();
      for (const auto& part : parts) part(tx);
      tx.commit();
    };
    return {make, next};
  }

  static Contents contents_after(const Change& change) {
    Contents contents;
    for (const auto& [name, bytes] : change.next)
      contents[name] = bytes == change.target ? change.bytes : *bytes;
    return contents;
  }

  void adopt(const Change& change) {
    model_ = change.next;
    if (change.target) *change.target = change.bytes;
  }

  void apply(const Change& change) {
    lab_.in_flight = contents_after(change);
    try {
      lab_.acknowledge(change.make);
      adopt(change);
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || !lab_.durable.is_full) throw;
      lab_.in_flight = lab_.acknowledged;
    }
    if (contents_of(ns_) != lab_.acknowledged) throw std::logic_error("the writer differs");
  }

  void apply_with_a_failed_sync(const Change& change) {
    lab_.durable.is_full = false;
    lab_.in_flight = contents_after(change);
    lab_.durable.at_sync = [left = draw(change.target ? 6 : 3)](const Image&) mutable {
      if (left-- == 0) throw Error(Errc::io, "stopped");
    };
    if (!fails(Errc::io, "stopped", change.make)) throw std::logic_error("no sync failed");
    lab_.watch(kRecoveryOneIn);
    restart_writer();
    const Contents found = contents_of(ns_);
    if (found == lab_.in_flight && found != lab_.acknowledged) adopt(change);
    // A change that leaves the same bytes may or may not have replaced an array.
    if (lab_.in_flight == lab_.acknowledged) readers_.clear();
    lab_.acknowledged = lab_.in_flight = contents_after({.next = model_});
    if (found != lab_.acknowledged) throw std::logic_error("a failed commit is half there");
  }

  void close_writer() { static_cast<void>(Namespace(std::move(ns_))); }
  void restart_writer() {
    close_writer();
    ns_ = lab_.open_writer();
  }

  /// One copy of something that has two, which the next writer mends.
  void damage_metadata() {
    const Superblock superblock = store_of(ns_)->reread().superblock;
    close_writer();
    const std::uint64_t copy = draw(2);
    lab_.damage(superblock.catalog_bytes > 0 && draw(2) == 0
                    ? superblock.catalog_offsets[copy] + draw(superblock.catalog_bytes)
                    : kSuperblockOffsets[copy] + draw(kBlockBytes));
    check_readers();
    if (contents_of(lab_.open_reader()) != lab_.acknowledged) throw std::logic_error("a rollback");
    lab_.durable.at_sync = nullptr;  // the lab takes a damaged catalog for a loss
    ns_ = lab_.open_writer();
    lab_.watch(kRecoveryOneIn);
  }

  void change_readers() {
    const std::size_t place = draw(3);
    if (place >= readers_.size()) return readers_.push_back({lab_.open_reader(), model_});
    Reader& reader = readers_[place];
    if (draw(2) == 0) {
      reader = {wrap(reopen_reader(lab_.file(), *store_of(reader.ns))), model_};
    } else {
      readers_.erase(readers_.begin() + static_cast<long>(place));
    }
  }

  void check_readers() {
    for (const Reader& reader : readers_) {
      // One that does not look misses whole logs.
      if (draw(4) == 0 && contents_of(reader.ns) != contents_after({.next = reader.model}))
        throw std::logic_error("a reader differs");
    }
  }

  std::mt19937_64 random_;
  CrashLab lab_;
  Namespace ns_ = lab_.open_writer();
  Model model_;
  std::vector<Reader> readers_;
};

class SimulationTest : public testing::TestWithParam<std::uint64_t> {};

/// PMGPU_TEST_SEEDS, such as "100 200", gives others: the first, and the end.
auto seeds() {
  const char* const named = std::getenv("PMGPU_TEST_SEEDS");
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::istringstream(named != nullptr ? named : "0 4") >> first >> end;
  return testing::Range(first, end);
}
INSTANTIATE_TEST_SUITE_P(Seed, SimulationTest, seeds(), testing::PrintToStringParamName());

TEST_P(SimulationTest, NothingThatWasAcknowledgedIsLost) {
  Simulation simulation(GetParam());
  EXPECT_EQ(simulation.run(80), "");
  RecordProperty("images", simulation.images());
}

}  // namespace
}  // namespace pmgpu::test
