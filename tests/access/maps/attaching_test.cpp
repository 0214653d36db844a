#include "access/maps/attaching.hpp"

#include <chrono>
#include <cstring>
#include <thread>

#include "access/maps/array_map.hpp"
#include "access/processor/cpu_processor.hpp"
#include "store/handles.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

/// How far the host gets beside it varies, and no outcome may depend on that.
class SlowGpu final : public CpuProcessor {
 public:
  explicit SlowGpu(int milliseconds, bool refuses = false)
      : CpuProcessor(AccessOptions{}), delay_(milliseconds), refuses_(refuses) {}

  [[nodiscard]] bool is_gpu() const override { return true; }
  Address attach_once(const std::shared_ptr<Mapping>& mapping) override {
    std::this_thread::sleep_for(delay_);
    if (refuses_) throw Error(Errc::path_unavailable, "no more can be pinned");
    return {mapping, mapping->bytes().data()};
  }

 private:
  std::chrono::milliseconds delay_;
  bool refuses_;
};

class AttachingTest : public testing::Test {
 protected:
  AttachingTest() { put(ns_, "x", x_); }

  ReadMap map(int delay, bool refuses = false) {
    SlowGpu gpu(delay, refuses);
    return {gpu, Handles::state(ns_.array("x")), part_, Path::mapped};
  }
  void flip(std::uint64_t offset) { ruin(medium_, record_of(ns_.array("x")), offset); }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(kLeastOverlapped + 3_MiB + 77, 1);
  Extent part_{1_MiB + 5, x_.size() - 1_MiB - 5};
};

TEST_F(AttachingTest, TheHostAndTheGpuBetweenThemVerifyEveryBlock) {
  for (const int delay : {0, 2, 100}) {
    EXPECT_EQ(std::memcmp(map(delay).data(), &x_[part_.offset], part_.bytes), 0);
    for (const std::uint64_t offset : {part_.offset, 30_MiB, x_.size() - 1}) {
      flip(offset);
      EXPECT_FAILS(damaged, "byte " + std::to_string(round_down(offset, kBlockBytes)), map(delay));
      flip(offset);
    }
  }
}

TEST_F(AttachingTest, TheDriversRefusalReachesTheCaller) {
  EXPECT_FAILS(path_unavailable, "no more can be pinned", map(1, true));
}

TEST_F(AttachingTest, GoodBytesEndBeforeDamageOrWhenToldToStop) {
  const auto array = Handles::state(ns_.array("x"));
  const Extent all{0, x_.size()};
  const auto mapping = array->map(all);
  const auto count = [&](bool stops) {
    return count_good_bytes(*array, all, mapping->bytes().data(), [=] { return stops; });
  };
  EXPECT_EQ(count(false), x_.size());
  EXPECT_EQ(count(true), 0U);
  flip(40_MiB);
  EXPECT_LE(count(false), 40_MiB);
}

TEST_F(AttachingTest, ALargeWritableMapIsSealedWhileItIsDetached) {
  Transaction tx = ns_.begin();
  WriteMap filled(std::make_shared<SlowGpu>(0),
                  Handles::state(tx.create<std::uint8_t>("y", {x_.size()})), Path::mapped);
  std::memcpy(filled.data(), x_.data(), x_.size());
  filled.close();
  tx.commit();
  EXPECT_TRUE(get(medium_.open(), "y") == x_);
}

}  // namespace
}  // namespace pmgpu::test
