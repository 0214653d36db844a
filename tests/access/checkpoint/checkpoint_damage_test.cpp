#include <csignal>
#include <iostream>

#include "support/access/host_kernels.hpp"
#include "support/access/row_rig.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

/// A checkpoint "c" whose state tells its step, and of which only the first chunk ever changes.
class SteppedCheckpoint {
 public:
  static constexpr std::uint64_t kBytes = (2 * kChunkBytes) + 5000;
  static constexpr std::uint64_t kBlocks = round_up(kBytes, kBlockBytes);
  static constexpr std::uint64_t kLastChunk = kBlocks - (2 * kChunkBytes);

  static Bytes state_at(std::uint64_t step) {
    Bytes state = random_bytes(kBytes, 1);
    state[0] = static_cast<std::uint8_t>(step);
    return state;
  }

  /// Throws unless it loads, as the state of its step.
  static std::uint64_t step_in(const Namespace& ns) {
    const Group group = ns.group("c");
    const std::uint64_t step = std::stoull(group.attributes().at("step"));
    if (group.array("x").to_vector<std::uint8_t>() != state_at(step))
      throw Error(Errc::bad_input, "it holds the state of another step");
    return step;
  }

  explicit SteppedCheckpoint(Namespace opened, const AccessOptions& options = {})
      : ns(std::move(opened)), checkpoint(pretend_gpu(options), ns, "c") {
    checkpoint.add("x", state);
  }

  /// Returns the bytes that moved.
  std::uint64_t save(std::uint64_t step, bool afresh = false) {
    std::ranges::copy(state_at(step), state.begin());
    return checkpoint.save(step, afresh);
  }

  [[nodiscard]] SaveRecords last() const { return current_save_of(*object()); }
  [[nodiscard]] SaveRecords older() const { return older_save_of(*object()).value_or(last()); }
  void flip(std::uint64_t offset) const {
    Store& store = *store_of(ns);
    std::array<std::byte, 1> byte{};
    store.medium_at(offset).read(offset, byte);
    byte[0] = ~byte[0];
    store.medium_at(offset).write(offset, byte);
    store.sync();
  }
  void damage(const SaveRecords& save, std::uint64_t at = kChunkBytes) const {
    ruin([this](std::uint64_t offset) { flip(offset); }, save.arrays.at("x"), at);
  }

  Namespace ns;
  Bytes state = Bytes(kBytes);
  HostCheckpoint checkpoint;
  std::function<void(int)> let_pass = clock_of(ns);

 private:
  [[nodiscard]] std::shared_ptr<const ObjectRecord> object() const {
    return find_checkpoint(*store_of(ns), "c");
  }
};

bool mentions(const std::vector<std::string>& lines, std::string_view words) {
  return std::ranges::any_of(lines,
                             [&](const auto& line) { return line.find(words) != line.npos; });
}

class CheckpointDamageTest : public MediumTest {
 protected:
  using Stepped = SteppedCheckpoint;

  void SetUp() override {
    run_ = std::make_unique<Stepped>(medium_.create());
    run_->save(1);
    run_->save(2);
  }
  void reopen(const AccessOptions& options = {}) {
    run_.reset();
    run_ = std::make_unique<Stepped>(medium_.open(Mode::write), options);
  }
  void expect_sound(std::uint64_t step) {
    EXPECT_EQ(Stepped::step_in(medium_.open()), step);
    EXPECT_EQ(medium_.open().check().problems, std::vector<std::string>{});
  }

  std::unique_ptr<Stepped> run_;
};
ON_ALL_MEDIA(CheckpointDamageTest);

TEST_P(CheckpointDamageTest, ANewlyOpenedNamespaceWritesJustTheDamagedChunksAgain) {
  std::uint64_t step = 3;
  for (const AccessOptions& options :
       {AccessOptions{}, {.path = Path::staged}, {.path = Path::staged, .host_memory = 200_KiB}}) {
    run_->damage(run_->older(), Stepped::kBytes - 1);
    reopen(options);
    EXPECT_EQ(run_->save(step), kChunkBytes + Stepped::kLastChunk);
    expect_sound(step++);
  }
}

TEST_P(CheckpointDamageTest, AGatherOffersTheOlderSaveOnce) {
  run_->damage(run_->last(), 0);
  const auto rows = RowRig::open(false, {.path = Path::staged}, run_->ns.group("c").array("x"));
  try {
    rows->gather({0});
    ADD_FAILURE() << "it gathered a damaged row";
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_NE(message.find("older save"), message.npos);
    EXPECT_EQ(message.find("older save"), message.rfind("older save")) << message;
  }
}

TEST_P(CheckpointDamageTest, TrustLastsAMinuteAndSkippingDoesNotRenewIt) {
  run_->damage(run_->older());
  run_->let_pass(40);
  EXPECT_EQ(run_->save(3), kChunkBytes);
  EXPECT_EQ(run_->save(4), kChunkBytes);
  run_->let_pass(21);
  EXPECT_EQ(run_->save(5), 2 * kChunkBytes);
  expect_sound(5);

  // Both places have just been verified.
  run_->damage(run_->older());
  EXPECT_EQ(run_->save(6), kChunkBytes);
}

TEST_P(CheckpointDamageTest, DamagedChecksumsAndDigestsAreWrittenAgain) {
  const auto damage_older_tables = [&] {
    const SaveRecords older = run_->older();
    for (const std::uint64_t table : older.arrays.at("x").table_offsets) run_->flip(table);
  };
  damage_older_tables();
  reopen();
  EXPECT_EQ(run_->save(3), Stepped::kBlocks);
  expect_sound(3);

  ruin([&](std::uint64_t at) { run_->flip(at); }, run_->older().digests.value_or(ArrayRecord{}),
       sizeof(Digest));
  reopen();
  EXPECT_EQ(run_->save(4), Stepped::kBlocks);
  expect_sound(4);

  // Those that it has written itself, it does not read.
  run_->save(5);
  damage_older_tables();
  EXPECT_EQ(run_->save(6), kChunkBytes);
  expect_sound(6);
}

TEST_P(CheckpointDamageTest, TheErrorNamesTheOlderSaveAndARepairGoesBackToIt) {
  run_->damage(run_->last(), Stepped::kBytes - 1);
  std::ranges::fill(run_->state, 7);
  EXPECT_FAILS(damaged, "older save, of step 1", run_->checkpoint.restore());
  EXPECT_TRUE(run_->state == Bytes(Stepped::kBytes, 7));
  EXPECT_FAILS(damaged, "older save, of step 1", Stepped::step_in(medium_.open()));
  EXPECT_TRUE(mentions(medium_.open().check().problems, "older save, of step 1"));

  run_->flip(run_->older().arrays.at("x").table_offsets[0]);
  const CheckReport report = run_->ns.check({.repair = true});
  EXPECT_TRUE(report.ok() && report.damaged.empty());
  EXPECT_TRUE(mentions(report.repaired, "of step 1, was verified and is now the current one"));
  expect_sound(1);
  EXPECT_EQ(run_->checkpoint.restore(), 1U);
  EXPECT_EQ(run_->save(2), Stepped::kBlocks);
  EXPECT_EQ(run_->save(3), kChunkBytes);
  expect_sound(3);
}

TEST_P(CheckpointDamageTest, ARepairKeepsBothSavesIfNeitherIsWhole) {
  run_->damage(run_->last());
  run_->damage(run_->older());
  const CheckReport report = run_->ns.check({.repair = true});
  EXPECT_EQ(report.damaged, std::vector<std::string>{"c"});
  EXPECT_TRUE(mentions(report.problems, "of step 1, is damaged too"));
  EXPECT_EQ(std::pair(run_->last().step, run_->older().step),
            (std::pair<std::optional<std::string>, std::optional<std::string>>("2", "1")));
  EXPECT_EQ(run_->save(3), 2 * kChunkBytes);
  expect_sound(3);
}

TEST_P(CheckpointDamageTest, NoSaveOverwritesTheOnlyWholeState) {
  std::uint64_t step = 3;
  for (const bool afresh : {false, true}) {
    run_->damage(run_->last());
    if (!afresh) reopen();
    run_->checkpoint.kernels_fail = true;
    EXPECT_FAILS(cuda, "the kernel failed", run_->save(step, afresh));
    run_->checkpoint.kernels_fail = false;
    EXPECT_EQ(run_->older().step, "1");
    EXPECT_EQ(run_->save(step, afresh), Stepped::kBlocks);
    EXPECT_EQ(run_->older().step, "1");
    expect_sound(step++);
  }
  run_->damage(run_->last());
  EXPECT_TRUE(run_->ns.check({.repair = true}).ok());
  expect_sound(1);
}

TEST(CheckpointDamageOnAFullDevice, TheSaveIsRefusedUntilARepairHasMadeRoom) {
  const TestMedium medium(MediumKind::devdax);
  SteppedCheckpoint run(medium.create({.size = 2_MiB, .force = true}));
  run.save(1);
  run.save(2);
  put(run.ns, "ballast", Bytes(2_MiB - run.ns.info().used - 100_KiB - kParityRow));
  run.damage(run.last());
  run.let_pass(60);
  EXPECT_FAILS(no_space, "`pmgpu check --repair` frees", run.save(3));
  EXPECT_TRUE(run.ns.check({.repair = true}).ok());
  run.save(3);
  EXPECT_EQ(SteppedCheckpoint::step_in(run.ns), 3U);
}

/// Every image is repaired, and must then load the step from before the change or after it.
class CheckpointDamagePowerLoss : public testing::TestWithParam<Hardware> {
 protected:
  /// `change` leads from step `from` to `to`. Unless `starts_damaged`, no image may go back.
  void watch(std::uint64_t from, std::uint64_t to, bool starts_damaged,
             const std::function<void()>& change) {
    lab_.durable.at_sync = [&](const Image& live) {
      for_each_crash_image(lab_.durable.image, live, random_,
                           [&](const Image& image) { examine(image, {from, to}, starts_damaged); });
    };
    change();
    lab_.durable.at_sync = nullptr;
    examine(lab_.durable.image, {to, to}, false);
  }

  void examine(const Image& image, std::array<std::uint64_t, 2> steps, bool may_go_back) {
    if (!loss_.empty()) return;
    ++images_;
    try {
      const std::string_view bytes(reinterpret_cast<const char*>(image.data()), image.size());
      const Namespace ns = Namespace::open(folder_.write("crashed.pm", bytes), Mode::write);
      if (!may_go_back) SteppedCheckpoint::step_in(ns);
      const CheckReport report = ns.check({.repair = true});
      const std::uint64_t step = SteppedCheckpoint::step_in(ns);
      if (!report.ok()) loss_ = report.problems.front();
      if (step != steps[0] && step != steps[1]) loss_ = "it holds step " + std::to_string(step);
    } catch (const Error& error) {
      loss_ = error.what();
    }
  }

  CrashLab lab_{GetParam()};
  TempFolder folder_{"/dev/shm"};
  std::mt19937 random_{3};
  int images_ = 0;
  std::string loss_;
};
INSTANTIATE_TEST_SUITE_P(All, CheckpointDamagePowerLoss,
                         testing::Values(Hardware::pmem, Hardware::disk), [](const auto& test) {
                           return test.param == Hardware::disk ? "disk" : "pmem";
                         });

TEST_P(CheckpointDamagePowerLoss, EveryImageRecovers) {
  SteppedCheckpoint run(lab_.open_writer(), {.path = lab_.path()});
  run.save(1);
  run.save(2);
  run.damage(run.older());
  run.let_pass(60);
  watch(2, 3, false, [&] { EXPECT_EQ(run.save(3), 2 * kChunkBytes); });
  run.damage(run.last());
  run.let_pass(60);
  watch(2, 4, true, [&] { run.save(4); });
  run.damage(run.last());
  watch(2, 2, true, [&] { EXPECT_TRUE(run.ns.check({.repair = true}).ok()); });
  watch(2, 5, false, [&] { run.save(5); });
  std::cout << images_ << " crash images\n";
  EXPECT_EQ(loss_, "");
  EXPECT_GE(images_, 250);
}

// The writer damages each third save, and then repairs it or saves over it.
TEST(CheckpointDamageAndKills, AReaderBesideTheWriterGetsAWholeStateOrTheOffer) {
  const TestMedium medium(MediumKind::memory);
  {
    SteppedCheckpoint first(medium.create());
    first.save(1);
    first.save(2);
  }
  std::mt19937 random(9);
  for (int kills = 0; kills < 20; ++kills) {
    const pid_t writer = start_child([&]() -> bool {
      SteppedCheckpoint run(medium.open(Mode::write));
      for (std::uint64_t step = 3 * kills;; ++step) {
        run.let_pass(60);
        run.save(step);
        if (step % 3 == 1) run.damage(run.last());
        if (step % 6 == 1 && !run.ns.check({.repair = true}).ok()) return false;
      }
    });
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(random() % 80);
    while (std::chrono::steady_clock::now() < end) {
      try {
        SteppedCheckpoint::step_in(medium.open());
      } catch (const Error& error) {
        EXPECT_TRUE(mentions({error.what()}, "verify the older save")) << error.what();
      }
    }
    kill(writer, SIGKILL);
    ASSERT_EQ(wait_for(writer), -SIGKILL);
    const Namespace ns = medium.open(Mode::write);
    ASSERT_TRUE(ns.check({.repair = true}).ok());
    EXPECT_NO_THROW(SteppedCheckpoint::step_in(ns));
  }
}

}  // namespace
}  // namespace pmgpu::test
