#include <cstring>
#include <map>
#include <random>

#include "access/array_map.hpp"
#include "access/cpu_processor.hpp"
#include "store/handles.hpp"
#include "support/host_transfers.hpp"
#include "support/media.hpp"
#include "support/power_loss_medium.hpp"

namespace pmgpu::test {
namespace {

using Contents = std::map<std::string, Bytes>;

Contents contents_of(const Namespace& ns) {
  Contents contents;
  for (const ObjectInfo& object : ns.list()) contents[object.name] = get(ns, object.name);
  return contents;
}

/// The durable image with none, all, each alone and each left out of the pages that are not yet
/// durable, and with seeded random sets of their sectors and 8-byte words.
std::vector<Image> crash_images(const Image& durable, const Image& live, std::mt19937& random) {
  Image base = durable;
  base.resize(live.size());
  std::vector<std::size_t> pages;
  for (std::size_t at = 0; at < live.size(); at += kBlockBytes) {
    if (std::memcmp(&base[at], &live[at], kBlockBytes) != 0) pages.push_back(at);
  }
  std::vector<Image> images{durable, live};
  for (const std::size_t page : pages) {
    std::memcpy(&images.emplace_back(base)[page], &live[page], kBlockBytes);
    std::memcpy(&images.emplace_back(live)[page], &base[page], kBlockBytes);
  }
  for (const std::size_t unit : {8, 8, 512, 512}) {
    Image& torn = images.emplace_back(base);
    for (const std::size_t page : pages) {
      for (std::size_t at = page; at < page + kBlockBytes; at += unit) {
        if (random() % 2 == 0) std::memcpy(&torn[at], &live[at], unit);
      }
    }
  }
  return images;
}

class PowerLoss : public testing::Test {
 protected:
  PowerLoss() {
    medium_.create();
    durable_.image.resize(medium_.raw(Mode::read)->size());
    medium_.raw(Mode::read)->read(0, durable_.image);
  }

  Namespace open_writer() {
    auto medium = std::make_unique<PowerLossMedium>(medium_.raw(), durable_);
    return wrap(Store::open(std::move(medium), Mode::write));
  }

  bool recovers(const Image& image) {
    const auto path =
        folder_.write("crashed.pm", {reinterpret_cast<const char*>(image.data()), image.size()});
    try {
      const Contents found = contents_of(Namespace::open(path));
      Namespace writer = Namespace::open(path, Mode::write);
      put(writer, "after", random_bytes(5000, 0));
      erase(writer, "after");
      return (found == acknowledged_ || found == in_flight_) && contents_of(writer) == found &&
             writer.check().ok();
    } catch (const Error&) {
      return false;
    }
  }

  void crash_everywhere(const Image& live) {
    for (const Image& image : crash_images(durable_.image, live, random_)) {
      ++images_;
      if (!recovers(image)) ++losses_;
    }
  }

  /// `change` alters the transaction and the model alike.
  void commit(Namespace& ns, const std::function<void(Transaction&)>& change) {
    Transaction tx = ns.begin();
    change(tx);
    tx.commit();
    acknowledged_ = in_flight_;
    // One damaged superblock must not undo what was acknowledged.
    for (const std::uint64_t offset : kSuperblockOffsets) {
      Image damaged = durable_.image;
      damaged[offset + 50] ^= std::byte{1};
      if (!recovers(damaged)) ++losses_;
    }
  }

  void create(Transaction& tx, const std::string& name, std::size_t bytes) {
    if (in_flight_.contains(name)) tx.remove(name);
    in_flight_[name] = random_bytes(bytes, random_());
    tx.create<std::uint8_t>(name, {bytes}).write<std::uint8_t>(0, in_flight_[name]);
  }

  void create_through_a_map(Transaction& tx, const std::string& name, std::size_t bytes) {
    in_flight_[name] = random_bytes(bytes, random_());
    WriteMap map(std::make_shared<CpuProcessor>(AccessOptions{}),
                 Handles::state(tx.create<std::uint8_t>(name, {bytes})), Path::mapped);
    std::memcpy(map.data(), in_flight_[name].data(), bytes);
    map.close();
  }

  void replace_twice(Namespace& ns) {
    for (int i = 0; i < 2; ++i) commit(ns, [&](Transaction& tx) { create(tx, "a", 6000); });
  }

  TestMedium medium_{MediumKind::memory};
  TempFolder folder_{"/dev/shm"};
  DurableState durable_;
  std::mt19937 random_{7};
  Contents acknowledged_;
  Contents in_flight_;
  int images_ = 0;
  int losses_ = 0;
};

TEST_F(PowerLoss, EveryChangeIsWholeOrAbsent) {
  durable_.at_sync = [&](const Image& live) {
    crash_everywhere(live);
    return true;
  };
  Namespace ns = open_writer();
  replace_twice(ns);
  commit(ns, [&](Transaction& tx) {
    create(tx, "grows the file", 130'000);
    create_through_a_map(tx, "mapped", 9000);
    create(tx, "empty", 0);
    in_flight_["offloaded"] = random_bytes(9000, 7);
    offload(pretend_gpu(), tx.create<std::uint8_t>("offloaded", {9000}), 0, in_flight_["offloaded"])
        .wait();
  });
  commit(ns, [&](Transaction& tx) {
    tx.rename("a", "b");
    in_flight_["b"] = in_flight_.extract("a").mapped();
    tx.remove("grows the file");
    in_flight_.erase("grows the file");
  });
  commit(ns, [&](Transaction& tx) {
    tx.create<std::uint8_t>("zeros over old data", {20'000});
    in_flight_["zeros over old data"] = Bytes(20'000);
  });
  EXPECT_GT(images_, 200);
  EXPECT_EQ(losses_, 0);
}

class PowerLossAtSync : public PowerLoss, public testing::WithParamInterface<int> {
 protected:
  void stop_a_commit_then_crash_the_next_writer() {
    {
      Namespace ns = open_writer();
      replace_twice(ns);
      durable_.at_sync = [syncs = 0](const Image&) mutable {
        if (syncs++ == GetParam()) throw Error(Errc::io, "stopped");
        return true;
      };
      EXPECT_FAILS(io, "stopped", commit(ns, [&](Transaction& tx) { create(tx, "a", 7000); }));
    }
    durable_.at_sync = [&](const Image& live) {
      crash_everywhere(live);
      return true;
    };
    Namespace ns = open_writer();
    acknowledged_ = in_flight_ = contents_of(ns);
    replace_twice(ns);
  }
};
INSTANTIATE_TEST_SUITE_P(OfACommit, PowerLossAtSync, testing::Range(0, 3));

TEST_P(PowerLossAtSync, AfterAKilledWriter) {
  stop_a_commit_then_crash_the_next_writer();
  EXPECT_EQ(losses_, 0);
}

TEST_P(PowerLossAtSync, AfterItFailedOnAFile) {
  durable_.flushing_works = false;
  stop_a_commit_then_crash_the_next_writer();
  EXPECT_EQ(losses_, 0);
}

TEST_P(PowerLossAtSync, DroppingItIsNoticed) {
  Namespace ns = open_writer();
  durable_.at_sync = [&, syncs = 0](const Image& live) mutable {
    crash_everywhere(live);
    return syncs++ % 3 != GetParam();
  };
  replace_twice(ns);
  EXPECT_GT(losses_, 0);
}

TEST_P(PowerLossAtSync, ItsFailureMakesTheHandleReadOnlyForGood) {
  Namespace ns = open_writer();
  put(ns, "kept", random_bytes(9000, 1));
  durable_.at_sync = [syncs = 0](const Image&) mutable {
    if (syncs++ == GetParam()) throw Error(Errc::io, "the drive failed");
    return true;
  };
  EXPECT_FAILS(io, "the drive failed", put(ns, "new", random_bytes(500'000, 2)));
  EXPECT_FAILS(read_only, "the drive failed", ns.begin());
  EXPECT_EQ(get(ns, "kept"), random_bytes(9000, 1));
  EXPECT_TRUE(medium_.open().check().ok());
}

TEST_F(PowerLoss, AFailedWriteBarsTheCommit) {
  Namespace ns = open_writer();
  Transaction tx = ns.begin();
  const NewArray array = tx.create<std::uint8_t>("x", {9000});
  durable_.fail_writes = true;
  EXPECT_FAILS(io, "injected", array.write<std::uint8_t>(0, random_bytes(9000, 1)));
  durable_.fail_writes = false;
  EXPECT_FAILS(invalid_argument, "a write to it failed", tx.commit());
}

}  // namespace
}  // namespace pmgpu::test
