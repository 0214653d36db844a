#include <cstring>

#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

/// The parameter counts the syncs of one commit.
class PowerLossAtSync : public testing::TestWithParam<int> {
 protected:
  void replace_twice(Namespace& ns) {
    for (int i = 0; i < 2; ++i) lab_.put(ns, "a", random_bytes(6000, ++seed_));
  }

  void fail_the_sync(const std::string& cause) {
    lab_.durable.at_sync = [cause, syncs = 0](const Image&) mutable {
      if (syncs++ == GetParam()) throw Error(Errc::io, cause);
    };
  }

  void stop_a_commit_then_crash_the_next_writer() {
    {
      Namespace ns = lab_.open_writer();
      replace_twice(ns);
      fail_the_sync("stopped");
      EXPECT_FAILS(io, "stopped", lab_.put(ns, "a", random_bytes(7000, 0)));
    }
    lab_.watch();
    Namespace ns = lab_.open_writer();
    lab_.acknowledged = lab_.in_flight = contents_of(ns);
    replace_twice(ns);
  }

  CrashLab lab_;
  std::uint64_t seed_ = 0;
};
INSTANTIATE_TEST_SUITE_P(OfACommit, PowerLossAtSync, testing::Range(0, 3));

TEST_P(PowerLossAtSync, AfterAKilledWriter) {
  stop_a_commit_then_crash_the_next_writer();
  EXPECT_EQ(lab_.loss(), "");
}

TEST_P(PowerLossAtSync, AfterItFailedOnAFile) {
  lab_.durable.flushing_works = false;
  stop_a_commit_then_crash_the_next_writer();
  EXPECT_EQ(lab_.loss(), "");
}

TEST_P(PowerLossAtSync, ItsFailureMakesTheHandleReadOnlyForGood) {
  Namespace ns = lab_.open_writer();
  put(ns, "kept", random_bytes(9000, 1));
  fail_the_sync("the drive failed");
  EXPECT_FAILS(io, "the drive failed", put(ns, "new", random_bytes(500'000, 2)));
  EXPECT_FAILS(read_only, "the drive failed", ns.begin());
  EXPECT_FAILS(read_only, "the drive failed", ns.edit("kept"));
  EXPECT_EQ(get(ns, "kept"), random_bytes(9000, 1));
  EXPECT_TRUE(ns.check().ok());
}

TEST(PowerLoss, AFailedWriteBarsTheCommit) {
  CrashLab lab;
  Namespace ns = lab.open_writer();
  Transaction tx = ns.begin();
  const NewArray array = tx.create<std::uint8_t>("x", {9000});
  lab.durable.fail_writes = Errc::io;
  EXPECT_FAILS(io, "injected", array.write<std::uint8_t>(0, random_bytes(9000, 1)));
  lab.durable.fail_writes.reset();
  EXPECT_FAILS(invalid_argument, "a write to it failed", tx.commit());
}

void interrupt_an_edit_then_crash_the_next_writer(CrashLab& lab) {
  lab.in_flight = lab.acknowledged = {{"x", Bytes(9000)}, {"x#unsealed", {}}};
  {
    Namespace ns = lab.open_writer();
    put(ns, "x", Bytes(9000));
    const Edit edit = ns.edit("x");
    const auto stores =
        store_of(ns)->medium_at(0).map({record_of(ns.array("x")).data_offset, 9000}, Mode::write);
    std::memcpy(stores->bytes().data(), (lab.in_flight["x"] = random_bytes(9000, 1)).data(), 9000);
    store_of(ns)->fail_for_good(Error(Errc::io, "crashed"));
  }
  lab.watch();
  lab.acknowledge_stores("x", [&] { EXPECT_FALSE(lab.open_writer().array("x").sealed()); });
}

TEST(PowerLoss, WhatAnInterruptedEditShowsIsDurableOnceItIsOpenedAgain) {
  CrashLab lab;
  interrupt_an_edit_then_crash_the_next_writer(lab);
  EXPECT_EQ(lab.loss(), "");
}

TEST(PowerLoss, SoIsWhatAFailedSyncLeftInPagesThatAReaderHasMapped) {
  CrashLab lab;
  lab.durable.flushing_works = false;
  lab.durable.cache_is_mapped = true;
  interrupt_an_edit_then_crash_the_next_writer(lab);
  EXPECT_EQ(lab.loss(), "");
}

}  // namespace
}  // namespace pmgpu::test
