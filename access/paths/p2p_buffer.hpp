#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "access/paths/staging_buffer.hpp"
#include "nvme/cufile_channel.hpp"

namespace pmgpu::detail {

/// What cuFile has shown between one file and one GPU.
struct P2pProof {
  std::string means;
  /// Whether these forms of reading also work without passing through host memory.
  bool on_stream = false;
  bool batched = false;
  bool writes = false;
  std::string read_refusal;
  std::string write_refusal;
};

/// A file's standing with cuFile. It lives as long as the medium.
struct P2pFile {
  static std::shared_ptr<P2pFile> of(const CuFileDriver& driver, Medium& medium);

  std::mutex mutex;  // guards the rest; a handle that is set never changes
  std::unique_ptr<CuFileHandle> handle;
  std::map<std::filesystem::path, P2pProof> proofs;  // by the GPU's place on the bus
};

class P2pBuffer final : public StagingBuffer {
 public:
  /// cuFile pins GPU memory in pages of this size.
  static constexpr std::uint64_t kPageBytes = 64_KiB;

  /// GPU memory that starts on a page.
  static Address allocate(Processor& gpu, std::uint64_t bytes);

  P2pBuffer(Processor& gpu, const CuFileDriver& driver, Address buffer, std::uint64_t bytes);
  ~P2pBuffer() override;

  /// To be used inside copier().enter().
  [[nodiscard]] CuFileChannel& channel() { return *channel_; }

  IoTally load(Medium& medium, std::span<const Extent> extents,
               std::span<std::uint32_t> sums) override;
  IoTally store(Medium& medium, Extent extent, std::span<std::uint32_t> sums) override;
  [[nodiscard]] bool is_spoilt() const override { return channel_->abandoned(); }

 private:
  struct Permit {
    const CuFileHandle& handle;
    bool on_stream;
    bool batched;
  };
  [[nodiscard]] Permit permit_for(Medium& medium) const;

  const CuFileDriver& driver_;
  std::filesystem::path gpu_;
  std::unique_ptr<CuFileChannel> channel_;
};

}  // namespace pmgpu::detail
