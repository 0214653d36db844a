#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <pmgpu/maintenance.hpp>

#include "base/os/lock_reach.hpp"
#include "nvme/volatility.hpp"
#include "support/base/recorded_tree.hpp"
#include "support/base/system.hpp"
#include "support/tools/cli.hpp"

namespace pmgpu::test {
namespace {

/// Empty where writing is allowed.
std::string cause_of(const std::optional<LocalLocks>& local) {
  return local ? local->cause.substr(0, local->cause.find(',')) : "";
}

TEST(LockReach, IsJudgedByTheMount) {
  const std::vector<std::pair<Mount, std::string>> cases{
      {{"/d", "nfs", "rw,vers=3,nolock,proto=tcp,local_lock=all"}, "is on nfs mounted with nolock"},
      {{"/d", "nfs", "rw,vers=3,local_lock=all"}, "is on nfs mounted with local_lock=all"},
      {{"/d", "nfs4", "rw,local_lock=posix,addr=x"}, "is on nfs4 mounted with local_lock=posix"},
      {{"/d", "nfs", "rw,vers=3,local_lock=flock"}, ""},
      {{"/d", "nfs4", "rw,vers=4.2,local_lock=none"}, ""},
      {{"/d", "cifs", "rw,vers=3.1.1,nobrl,mfsymlinks"}, "is on cifs mounted with nobrl"},
      {{"/d", "cifs", "rw,vers=3.1.1,username=nobrl"}, ""},
      {{"/d", "lustre", "rw,localflock,lazystatfs"}, "is on lustre mounted with localflock"},
      {{"/d", "lustre", "rw,flock,lazystatfs"}, ""},
      {{"/d", "gfs2", "rw,localflocks"}, "is on gfs2 mounted with localflocks"},
      {{"/d", "gfs2", "rw,lockproto=lock_nolock"}, ""},
      {{"/d", "fuse.sshfs", "rw,user_id=1000"}, "is on fuse.sshfs"},
      {{"/d", "fuse", "rw,user_id=0"}, "is on fuse"},
      {{"/d", "fuse.glusterfs", "rw,user_id=0"}, ""},
      {{"/d", "fuseblk", "rw,user_id=0"}, ""},
      {{"/d", "virtiofs", "rw"}, "is on virtiofs"},
      {{"/", "9p", "rw,trans=fd"}, ""},
      {{"/", "ext4", "rw"}, ""},
      {{}, ""}};
  for (const auto& [mount, cause] : cases) {
    EXPECT_EQ(cause_of(local_locks_of_files(mount)), cause) << mount.type << ' ' << mount.options;
  }
}

TEST(LockReach, BeeGfsNeedsItsSetting) {
  const RecordedTree tree;
  const auto cause = [&] { return cause_of(local_locks_of_files({"/d", "beegfs"}, tree.path())); };
  EXPECT_EQ(cause(), "is on beegfs without tuneUseGlobalFileLocks");
  tree.add("proc/fs/beegfs/1A-node/config", "tuneRemoteFSync = 1\ntuneUseGlobalFileLocks = 1");
  EXPECT_EQ(cause(), "");
  tree.add("proc/fs/beegfs/2B-node/config", "tuneUseGlobalFileLocks = 0");
  EXPECT_NE(cause(), "");
}

TEST(LockReach, ADeviceMayBeSharedOverANetworkOrHaveASecondNode) {
  const RecordedTree tree;
  const auto cause = [&](const fs::path& disk, const std::string& node_on = "devtmpfs") {
    return cause_of(local_locks_of_device({"/dev", node_on}, tree.add(disk / "dev", "1:1")));
  };
  tree.add("pci/nvme/nvme0/transport", "pcie");
  EXPECT_EQ(cause("pci/nvme/nvme0/nvme0n1"), "");
  EXPECT_EQ(cause("pci/nvme/nvme0/nvme0n1", "tmpfs"), "is a second node for its device");
  EXPECT_EQ(cause("ndbus0/region0/dax0.1/dax0.0", "tmpfs"), "is a second node for its device");
  EXPECT_EQ(cause("host3/session1/target3:0:0/3:0:0:1/block/sdb"), "is attached by iSCSI");

  tree.add("nvme-fabrics/ctl/nvme1/transport", "tcp");
  EXPECT_EQ(cause("nvme-fabrics/ctl/nvme1/nvme1n1"), "is attached by NVMe-oF");
  tree.link("nvme-subsys1/nvme1", "nvme-fabrics/ctl/nvme1");
  tree.add("nvme-subsys1/nvme1n2/nvme1n2p1/partition", "1");
  tree.link("block/md0/slaves/nvme1n2p1", "nvme-subsys1/nvme1n2/nvme1n2p1");
  EXPECT_EQ(cause("block/md0"), "is attached by NVMe-oF");
}

TEST(Volatility, RamDisksAndVolatileOverlaysAreNotDurable) {
  const RecordedTree tree;
  const Mount ext4{"/d", "ext4", "rw"};
  EXPECT_TRUE(is_volatile_disk(ext4, tree.add("block/zram0/dev", "252:0")));
  EXPECT_TRUE(is_volatile_disk(ext4, tree.add("block/ram0/ram0p1/partition", "1")));
  EXPECT_FALSE(is_volatile_disk(ext4, tree.add("block/sda/dev", "8:0")));
  EXPECT_TRUE(is_volatile_disk({"/", "overlay", "rw,lowerdir=/a,fsync=volatile"}, {}));
  EXPECT_FALSE(is_volatile_disk({"/", "overlay", "rw,lowerdir=/volatile"}, {}));
}

/// Runs the product in a child whose mount table tells another story of every file system.
class RecordedMounts : public Cli {
 protected:
  void SetUp() override {
    if (wait_for(start_child([&] { return record("ext4 /dev/sda rw"); })) != 0) {
      GTEST_SKIP() << "this user may not make a mount namespace";
    }
  }

  void on(const std::string& file_system, const std::function<void()>& body) const {
    EXPECT_TRUE(in_child([&] {
      unsetenv(kSingleHostVariable);
      ASSERT_TRUE(record(file_system));
      body();
    }));
  }

 private:
  [[nodiscard]] bool record(const std::string& file_system) const {
    const File table = File::open(folder_ / "mountinfo", O_WRONLY | O_CREAT | O_TRUNC);
    if (unshare(CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
      return false;
    }
    std::istringstream real(read_file("/proc/self/mountinfo"));
    for (std::string line; std::getline(real, line);) {
      line.erase(line.find(" - ") + 3).append(file_system).push_back('\n');
      table.append(std::as_bytes(std::span(line)));
    }
    return mount(table.name().c_str(), "/proc/self/mountinfo", nullptr, MS_BIND, nullptr) == 0;
  }
};

const std::string kNoLock = "nfs server:/data rw,vers=3,hard,nolock,proto=tcp,local_lock=all";

TEST_F(RecordedMounts, EveryWayToWriteIsRefusedWhereLocksAreLocal) {
  const std::string before = read_file(ns_);
  const std::string fresh = folder_ / "new.pm";
  on(kNoLock, [&] {
    EXPECT_FAILS(read_only, "nfs mounted with nolock", Namespace::open(ns_, Mode::write));
    EXPECT_FAILS(read_only, "PMGPU_SINGLE_HOST=1", Namespace::open_or_create(ns_));
    EXPECT_FAILS(read_only, "nolock", Namespace::create(ns_, {.force = true}));
    EXPECT_FAILS(read_only, "nolock", Namespace::create(fresh));
    EXPECT_FAILS(read_only, "nolock", copy_objects(ns_, fresh));
    EXPECT_FAILS(read_only, "nolock", compact_namespace(ns_));
    EXPECT_FAILS(read_only, "nolock", resize_namespace(ns_, 8_MiB));
    EXPECT_FAILS(read_only, "nolock", destroy_namespace(ns_));
    expect_error({"import", fresh, "g", edges_}, 1, "--single-host");
    expect_error({"check", ns_, "--repair"}, 1, "--single-host");
    EXPECT_EQ(run({"check", ns_}), 0) << err_;
    EXPECT_EQ(run({"doctor", ns_}), 0) << err_;
    EXPECT_NE(out_.find("writing is refused"), std::string::npos) << out_;
    setenv(kSingleHostVariable, "0", 1);
    EXPECT_FAILS(read_only, "nolock", Namespace::open(ns_, Mode::write));
  });
  EXPECT_TRUE(read_file(ns_) == before);
  EXPECT_FALSE(fs::exists(fresh));
}

TEST_F(RecordedMounts, ASingleHostMayWriteAndStillHasOneWriter) {
  on(kNoLock, [&] { EXPECT_EQ(run({"mv", ns_, "g", "h", "--single-host"}), 0) << err_; });
  on(kNoLock, [&] {
    setenv(kSingleHostVariable, "1", 1);
    const Namespace ns = Namespace::open(ns_, Mode::write);
    EXPECT_TRUE(ns.contains("h"));
    EXPECT_FAILS(busy, "another writer", Namespace::open(ns_, Mode::write));
  });
  on("nfs4 server:/data rw,vers=4.2,local_lock=none", [&] { destroy_namespace(ns_); });
  EXPECT_FALSE(fs::exists(ns_));
}

TEST_F(RecordedMounts, AVolatileOverlayIsNotCalledDurable) {
  on("overlay  rw,upperdir=/u,volatile",
     [&] { EXPECT_EQ(json({"info", ns_})["durability"], "none"); });
}

}  // namespace
}  // namespace pmgpu::test
