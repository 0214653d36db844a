#include <fmt/format.h>

#include "support/base/recorded_tree.hpp"
#include "tools/doctor/diagnosis.hpp"

namespace pmgpu::test {
namespace {

/// A two-socket server on which nothing is wrong: a GPU and a drive under one switch.
class Doctor : public testing::Test {
 protected:
  Doctor() {
    for (const char* node : {"node0", "node1"})
      tree_.add(fs::path("sys/devices/system/node") / node / "cpulist", "0");
    tree_.add("proc/meminfo", "MemAvailable: 268435456 kB");
    tree_.add("boot/config-6.8.0", "CONFIG_PCI=y\nCONFIG_PCI_P2PDMA=y");
    tree_.add("etc/cufile.json",
              "{ // NVIDIA's has comments\n\"properties\": {\"use_pci_p2pdma\": true}}");
    tree_.add("run/udev/data/b259:1", "E:ID_FS_TYPE=xfs");
    tree_.add(gpu_ / "p2pmem/size", "1");
    survey_.gpus = {{0, "NVIDIA H100", "0000:1b:00.0", add_card(gpu_, 0), 80_GiB}};
    put_drive(switch_ / "0000:19:01.0/0000:1c:00.0", 0);
  }

  fs::path add_card(const fs::path& folder, int node) const {
    for (const std::string which : {"current", "max"}) {
      tree_.add(folder / (which + "_link_speed"), "32.0 GT/s PCIe");
      tree_.add(folder / (which + "_link_width"), "16");
    }
    return tree_.add(folder / "numa_node", std::to_string(node));
  }

  void put_drive(const fs::path& folder, int node) {
    add_card(folder, node);
    tree_.add(folder / "class", "0x010802");
    tree_.add(folder / "nvme/nvme0/nvme0n1/nvme0n1p1/partition", "1");
    survey_.place.device_folder = tree_.add(folder / "nvme/nvme0/nvme0n1/nvme0n1p1/dev", "259:1");
  }

  /// Passes if a finding on `topic` has this level, and `words` in its detail or remedy.
  [[nodiscard]] testing::AssertionResult says(const std::string& topic, Level level,
                                              const std::string& words) const {
    std::string said;
    for (const Finding& finding : diagnose(survey_).findings) {
      if (finding.topic != topic) continue;
      said = finding.detail + "; " + finding.remedy;
      if (finding.level == level && said.find(words) != std::string::npos)
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << said;
  }

  [[nodiscard]] std::string verdict(Path path) const {
    const PathVerdict found = diagnose(survey_).paths.at(static_cast<int>(path) - 1);
    return fmt::format("{}: {}", found.usable ? "usable" : "unusable",
                       fmt::join(found.reasons, "; "));
  }

  RecordedTree tree_;
  fs::path switch_ = "sys/devices/pci0000:17/0000:17:00.0/0000:18:00.0";
  fs::path gpu_ = switch_ / "0000:19:00.0/0000:1b:00.0";
  Survey survey_{.root = tree_.path(),
                 .kernel_release = "6.8.0",
                 .cuda_of_driver = 13000,
                 .cuda_of_build = 13000,
                 .built_with_cufile = true,
                 .usable_dax_nodes = {"/dev/dax0.0"},
                 .place = {.path = "data.pm", .named = true, .mount = {.type = "xfs"}}};
};

TEST_F(Doctor, FindsNothingOnAGoodMachine) {
  for (const Finding& finding : diagnose(survey_).findings)
    EXPECT_EQ(finding.level, Level::ok) << finding.detail;
  EXPECT_TRUE(says("route", Level::ok, "share a switch"));
  EXPECT_TRUE(verdict(Path::p2p).starts_with("usable"));
  EXPECT_EQ(verdict(Path::mapped), "unusable: a file on a disk is not addressable memory");
}

TEST_F(Doctor, ATrialHasTheLastWord) {
  survey_.trials[Path::p2p] = {false, "cuFile runs in compatibility mode"};
  EXPECT_EQ(verdict(Path::p2p), "unusable: cuFile runs in compatibility mode");
  survey_.place.mount.type = "btrfs";
  survey_.trials[Path::p2p] = {true, "cuFile, P2PDMA"};
  EXPECT_EQ(verdict(Path::p2p), "usable: cuFile, P2PDMA");
}

TEST_F(Doctor, TellsWhyAGpuCannotBeUsed) {
  survey_.why_no_gpu = "no GPU can be used";
  survey_.cuda_of_driver = 12040;
  EXPECT_TRUE(says("gpu", Level::warning, "the driver runs CUDA 12.4 and this build needs 13.0"));
  survey_.cuda_of_driver = 0;
  EXPECT_TRUE(says("gpu", Level::warning, "install NVIDIA's driver"));
  EXPECT_EQ(verdict(Path::p2p), "unusable: no GPU can be used");
  EXPECT_TRUE(verdict(Path::staged).starts_with("usable: by the CPU"));
}

TEST_F(Doctor, JudgesTheLink) {
  tree_.add(gpu_ / "current_link_speed", "2.5 GT/s PCIe");
  EXPECT_TRUE(says("gpu_link", Level::note, "2.5 GT/s x16, and can do 32 GT/s x16; an idle card"));
  tree_.add(gpu_ / "current_link_width", "8");
  EXPECT_TRUE(says("gpu_link", Level::warning, "fewer than its 16 lanes"));
  tree_.add(switch_ / "max_link_speed", "16.0 GT/s PCIe");
  tree_.add(switch_ / "max_link_width", "16");
  EXPECT_TRUE(says("gpu_link", Level::warning, "a bridge above it only 16 GT/s x16"));
  tree_.add(gpu_ / "current_link_speed", "Unknown");
  EXPECT_TRUE(says("gpu_link", Level::note, "not shown"));
}

TEST_F(Doctor, FollowsTheRouteToTheDrive) {
  // One extended capability, ACS, with request redirect on.
  tree_.add(gpu_.parent_path() / "config",
            std::string(256, '\0') + std::string("\x0d\0\1\0\x1f\0\4\0", 8));
  EXPECT_TRUE(says("route", Level::note, "ACS sends"));
  put_drive("sys/devices/pci0000:30/0000:30:02.0/0000:31:00.0", 0);
  EXPECT_TRUE(says("route", Level::note, "crosses the root complex"));
  put_drive("sys/devices/pci0000:97/0000:97:02.0/0000:98:00.0", 1);
  EXPECT_TRUE(says("route", Level::note, "on different sockets"));
  EXPECT_TRUE(says("numa", Level::warning, "a device of node 0"));
  survey_.gpus.push_back(
      {1, "NVIDIA H100", "", add_card("sys/devices/pci0000:97/0000:97:01.0/0000:99:00.0", 1)});
  EXPECT_TRUE(says("numa", Level::warning, "use --gpu 1"));
}

TEST_F(Doctor, FindsTheDrivesUnderARaidSetAndMultipath) {
  const fs::path subsystem = "sys/devices/virtual/nvme-subsystem/nvme-subsys0";
  tree_.add(subsystem / "nvme0n1/dev", "259:0");
  tree_.link(subsystem / "nvme0", switch_ / "0000:19:01.0/0000:1c:00.0/nvme/nvme0");
  tree_.link("sys/devices/virtual/block/md0/slaves/nvme0n1", subsystem / "nvme0n1");
  survey_.place.device_folder = tree_.add("sys/devices/virtual/block/md0/dev", "9:0");
  EXPECT_TRUE(says("route", Level::ok, "0000:1c:00.0 share a switch"));
}

TEST_F(Doctor, SaysWhatRaidAndFabricsMeanForP2p) {
  const fs::path controller = "sys/devices/virtual/nvme-fabrics/ctl/nvme1";
  tree_.add(controller / "transport", "tcp");
  survey_.place.device_folder = tree_.add(controller / "nvme1n1/dev", "259:4");
  EXPECT_TRUE(says("fabric", Level::bars_p2p, "attach the drive over RDMA"));
  tree_.add(controller / "transport", "rdma");
  EXPECT_TRUE(says("fabric", Level::bars_p2p, "the patched NVMe driver"));
  tree_.link("sys/devices/virtual/block/md0/slaves/nvme1n1", controller / "nvme1n1");
  tree_.add("sys/devices/virtual/block/md0/md/level", "raid0");
  survey_.place.device_folder = tree_.add("sys/devices/virtual/block/md0/dev", "9:0");
  EXPECT_TRUE(says("raid", Level::bars_p2p, "an md raid0 set"));
  EXPECT_TRUE(says("fabric", Level::bars_p2p, "NVMe-oF over rdma"));
}

TEST_F(Doctor, TellsOfEachDeviceOfTheNamespace) {
  survey_.place.devices = {
      {.path = "/dev/dax0.0", .state = DeviceState::present, .medium = MediumKind::devdax},
      {.path = "/dev/nvme1n1", .state = DeviceState::missing, .medium = MediumKind::block}};
  EXPECT_TRUE(says("device", Level::ok, "a devdax device, may serve by mapped, staged"));
  EXPECT_TRUE(says("device", Level::warning, "a block device, is missing"));
}

TEST_F(Doctor, NamesAllThatBarsP2p) {
  tree_.add("sys/module/nvme_core/parameters/multipath", "Y");
  EXPECT_TRUE(says("direct_io", Level::bars_p2p, "nvme_core.multipath=N"));
  tree_.add("etc/cufile.json", "{\"properties\": 7");
  EXPECT_TRUE(says("direct_io", Level::bars_p2p, "use_pci_p2pdma"));
  tree_.add("boot/config-6.8.0", "# CONFIG_PCI_P2PDMA is not set");
  fs::remove_all(tree_ / "run");
  survey_.place.mount.type = "overlay";
  survey_.cufile_refusal = "it is too old";
  for (const char* words :
       {"unusable", "lacks CONFIG_PCI_P2PDMA", "udev", "overlayfs", "it is too old"}) {
    EXPECT_NE(verdict(Path::p2p).find(words), std::string::npos) << words;
  }
  tree_.add("proc/driver/nvidia-fs/version", "2");
  EXPECT_EQ(verdict(Path::p2p).find("P2PDMA"), std::string::npos);
  tree_.add(gpu_ / "iommu_group/type", "DMA-FQ");
  EXPECT_TRUE(says("iommu", Level::note, "iommu=pt"));
}

TEST_F(Doctor, AsksForTheSecondKeyFromCuFile116On) {
  survey_.cufile_version = 1150;
  EXPECT_TRUE(says("direct_io", Level::ok, "set to use it"));
  survey_.cufile_version = 1160;
  EXPECT_TRUE(says("direct_io", Level::bars_p2p, "set block.nvme.use_pci_p2pdma to true"));
  tree_.add("etc/cufile.json", R"({"block": {"nvme": {"use_pci_p2pdma": false}}})");
  EXPECT_TRUE(says("direct_io", Level::bars_p2p, "properties.use_pci_p2pdma and block.nvme."));
  tree_.add("etc/cufile.json", R"({"properties": {"use_pci_p2pdma": true},
                                   "block": {"nvme": {"use_pci_p2pdma": true}}})");
  EXPECT_TRUE(says("direct_io", Level::ok, "set to use it"));
}

TEST_F(Doctor, NvidiaFsNeedsAPatchedDriver) {
  const std::string stock =
      "0000000000000000 t nvme_probe\t[nvme]\n"
      "0000000000000000 t lustre_v1_register_nvfs_dma_ops\t[lnet]\n";
  tree_.add("proc/driver/nvidia-fs/version", "2");
  tree_.add("proc/kallsyms", stock);
  EXPECT_TRUE(says("direct_io", Level::ok, "P2PDMA"));
  fs::remove_all(tree_ / (gpu_ / "p2pmem"));
  EXPECT_TRUE(says("direct_io", Level::bars_p2p, "MLNX_OFED or DOCA"));
  EXPECT_TRUE(verdict(Path::p2p).starts_with("unusable: the NVMe driver is not patched"));
  tree_.add("proc/kallsyms", stock + "0000000000000000 t nvme_v2_register_nvfs_dma_ops\t[nvme]");
  EXPECT_TRUE(says("direct_io", Level::ok, "is patched"));
  fs::remove(tree_ / "proc/kallsyms");
  EXPECT_TRUE(says("direct_io", Level::note, "does not show"));
}

TEST_F(Doctor, SeesLocksThatStayOnThisHost) {
  survey_.place.mount = {"/data", "nfs", "rw,vers=3,nolock,local_lock=all"};
  EXPECT_TRUE(says("locks", Level::warning, "nfs mounted with nolock"));
  survey_.single_host = true;
  EXPECT_TRUE(says("locks", Level::note, "PMGPU_SINGLE_HOST allows writing"));
}

TEST_F(Doctor, DoesNotTakeAnEmptyListOfBadBlocksOnCxlForNone) {
  survey_.inventory.regions = {{.dev = "region0", .badblock_count = std::nullopt}};
  EXPECT_TRUE(says("bad_blocks", Level::note, "unknown whether region0"));
}

TEST_F(Doctor, SeesAContainersLimits) {
  tree_.add("proc/self/cgroup", "0::/");
  tree_.add("sys/fs/cgroup/memory.max", std::to_string(512_MiB));
  EXPECT_TRUE(says("cgroup", Level::warning, "the default host budget is 256.00 MiB"));
  survey_.shm_size = 64_MiB;
  EXPECT_TRUE(says("shm", Level::warning, "--shm-size"));
  survey_.uring_refusal = "Operation not permitted";
  EXPECT_TRUE(says("io_uring", Level::warning, "seccomp"));
  tree_.add("proc/sys/kernel/io_uring_disabled", "2");
  EXPECT_TRUE(says("io_uring", Level::warning, "sysctl"));
  survey_.memlock_limit = 64_KiB;
  EXPECT_TRUE(says("memlock", Level::ok, "64.00 KiB"));
  survey_.kernel_release = "5.4.0-150-generic";
  EXPECT_TRUE(says("memlock", Level::warning, "ulimit -l"));
}

TEST_F(Doctor, SeesModulesInMemoryModeAndInTrouble) {
  survey_.inventory.dimms = {{"nmem0", "", "ok"}, {"nmem1", "", "fatal"}};
  tree_.add("sys/devices/system/node/node0/memory_side_cache/index1/size", "1");
  EXPECT_TRUE(says("memory_mode", Level::warning, "an incomplete set still holds its data"));
  EXPECT_TRUE(says("modules", Level::warning, "nmem1 reports health fatal"));
  survey_.inventory.dimms[1].health_state = "ok";
  EXPECT_TRUE(says("memory_mode", Level::warning,
                   "nmem0, nmem1: they are in Memory Mode, which is volatile; `ipmctl"));
  survey_.inventory.regions = {{.dev = "region0", .read_only = true}};
  EXPECT_TRUE(says("region", Level::warning, "read-only"));
  survey_.closed_dax_nodes = {"/dev/dax1.0"};
  EXPECT_TRUE(says("dax", Level::warning, "udev rule"));
}

}  // namespace
}  // namespace pmgpu::test
