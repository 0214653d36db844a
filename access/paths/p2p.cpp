#include "access/paths/p2p.hpp"

#include <array>
#include <cstdlib>

#include "access/paths/p2p_buffer.hpp"
#include "base/error.hpp"
#include "base/trace.hpp"
#include "nvme/disk.hpp"
#include "store/format/device_table.hpp"

namespace pmgpu::detail {
namespace {

using RequestCounts = CuFileDriver::RequestCounts;

const CuFileDriver& driver_for(const Processor& gpu) {
  if (gpu.own_cufile() != nullptr) return *gpu.own_cufile();
  // Starting cuFile is slow and rules out fork, so it is not done where it cannot be direct.
  std::error_code ignored;
  const bool insists = gpu.options().path == Path::p2p || std::getenv("PMGPU_CUFILE") != nullptr;
  if (!insists && !std::filesystem::exists("/proc/driver/nvidia-fs", ignored) &&
      !std::filesystem::exists(gpu.pci_folder() / "p2pmem", ignored)) {
    fail(Errc::path_unavailable,
         "the GPU offers no P2PDMA memory and nvidia-fs is not loaded, so cuFile could only run in "
         "compatibility mode");
  }
  return CuFileDriver::installed();
}

void require_direct(const CuFileDriver& driver, const RequestCounts& observed,
                    std::string_view what) {
  if (observed.bounced > 0) {
    fail(Errc::path_unavailable,
         "cuFile runs in compatibility mode: its counters show that a trial {} went through host "
         "memory; {}",
         what,
         driver.claims_nvme() ? "it needs XFS, or ext4 with data=ordered, on an NVMe drive"
                              : "it needs nvidia-fs with a patched NVMe driver, or P2PDMA; `pmgpu "
                                "doctor` names the settings");
  }
  if (observed.direct == 0) {
    fail(Errc::path_unavailable, "cuFile's counters do not show that a trial {} was direct", what);
  }
}

/// Trial requests through a small buffer of their own.
class P2pTrial {
 public:
  P2pTrial(Processor& gpu, const CuFileDriver& driver)
      : gpu_(gpu),
        driver_(driver),
        staging_(gpu, driver, P2pBuffer::allocate(gpu, P2pBuffer::kPageBytes),
                 P2pBuffer::kPageBytes) {}

  void read(const CuFileHandle& file, P2pProof& proof) {
    // The two superblocks, which every namespace has written.
    const std::array<IoPiece, 2> blocks{block_at(0), block_at(kBlockBytes, kBlockBytes)};
    CuFileChannel& channel = staging_.channel();
    const auto context = staging_.copier().enter();
    const RequestCounts single = driver_.observe([&] { channel.read(file, blocks[0]); });
    require_direct(driver_, single, "read");
    proof.on_stream = stays_direct(
        [&] { return channel.read_on_stream(file, blocks[0], [&] { staging_.copier().wait(); }); });
    proof.batched = stays_direct([&] { return channel.read_batched(file, blocks); });
    proof.means = single.p2pdma > 0 ? "cuFile, P2PDMA" : "cuFile, nvidia-fs";
  }

  void write(const CuFileHandle& file, Disk& disk, std::uint64_t offset) {
    gpu_.fill(staging_.buffer(), 0, kBlockBytes);
    gpu_.wait();
    const auto context = staging_.copier().enter();
    const auto gate = disk.hold_off_buffered_writes();
    require_direct(driver_,
                   driver_.observe([&] { staging_.channel().write(file, block_at(offset)); }),
                   "write");
  }

 private:
  [[nodiscard]] IoPiece block_at(std::uint64_t offset, std::uint64_t place = 0) const {
    return {offset, {staging_.buffer() + place, kBlockBytes}};
  }

  bool stays_direct(const std::function<bool()>& request) const {
    try {
      bool accepted = false;
      return driver_.observe([&] { accepted = request(); }).bounced == 0 && accepted;
    } catch (const IoError&) {
      return false;
    }
  }

  Processor& gpu_;
  const CuFileDriver& driver_;
  P2pBuffer staging_;
};

/// Runs `trial` unless it has failed before. A lack of memory says nothing about the next time.
void remembering(std::string& refusal, const std::function<void()>& trial) {
  try {
    if (refusal.empty()) return trial();
  } catch (const Error& error) {
    if (error.code() == Errc::over_budget || error.code() == Errc::cuda) throw;
    refusal = error.what();
  }
  throw Error(Errc::path_unavailable, refusal);
}

}  // namespace

std::string prove_p2p(Processor& gpu, Medium& medium, std::optional<std::uint64_t> scratch_block) {
  const CuFileDriver& driver = driver_for(gpu);
  const auto file = P2pFile::of(driver, medium);
  const std::scoped_lock guard(file->mutex);
  P2pProof& proof = file->proofs[gpu.pci_folder()];
  if (proof.means.empty()) {
    remembering(proof.read_refusal, [&] {
      const TraceRange trace("try cuFile");
      const File* const direct = medium.disk()->direct();
      if (direct == nullptr) fail(Errc::path_unavailable, "this file does not allow O_DIRECT");
      P2pTrial trial(gpu, driver);
      if (!file->handle) file->handle = std::make_unique<CuFileHandle>(driver, *direct);
      trial.read(*file->handle, proof);
    });
  }
  if (scratch_block && !proof.writes) {
    remembering(proof.write_refusal, [&] {
      P2pTrial(gpu, driver).write(*file->handle, *medium.disk(), offset_in_device(*scratch_block));
      proof.writes = true;
    });
  }
  return proof.means;
}

StagingBuffers make_p2p_buffers(Processor& gpu) {
  const CuFileDriver& driver = driver_for(gpu);
  const auto [count, bytes] = shape_pool(gpu.own_budget(), P2pBuffer::kPageBytes);
  const Address memory = P2pBuffer::allocate(gpu, count * bytes);
  StagingBuffers buffers{.bytes_each = bytes};
  for (std::uint64_t at = 0; at < count * bytes; at += bytes) {
    buffers.all.push_back(
        std::make_unique<P2pBuffer>(gpu, driver, Address(memory, memory.get() + at), bytes));
  }
  return buffers;
}

}  // namespace pmgpu::detail
