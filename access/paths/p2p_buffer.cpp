#include "access/paths/p2p_buffer.hpp"

#include "nvme/disk.hpp"
#include "store/format/device_table.hpp"

namespace pmgpu::detail {

std::shared_ptr<P2pFile> P2pFile::of(const CuFileDriver& driver, Medium& medium) {
  if (medium.disk() == nullptr)
    throw Error(Errc::path_unavailable, "it serves only files on a disk");
  return std::static_pointer_cast<P2pFile>(
      medium.disk()->attachment(&driver, [] { return std::make_shared<P2pFile>(); }));
}

Address P2pBuffer::allocate(Processor& gpu, std::uint64_t bytes) {
  const Address memory = gpu.allocate(bytes + kPageBytes, "a buffer for cuFile");
  return {memory, memory.get() + (-reinterpret_cast<std::uintptr_t>(memory.get()) % kPageBytes)};
}

P2pBuffer::P2pBuffer(Processor& gpu, const CuFileDriver& driver, Address buffer,
                     std::uint64_t bytes)
    : StagingBuffer(std::move(buffer), gpu.make_copier()), driver_(driver), gpu_(gpu.pci_folder()) {
  const auto context = copier().enter();
  channel_ =
      std::make_unique<CuFileChannel>(driver, std::span(this->buffer(), bytes), copier().stream());
}

P2pBuffer::~P2pBuffer() {
  const auto context = copier().enter();
  if (channel_->abandoned()) keep_buffer_for_good();
  channel_.reset();
}

P2pBuffer::Permit P2pBuffer::permit_for(Medium& medium) const {
  const auto file = P2pFile::of(driver_, medium);
  const std::scoped_lock guard(file->mutex);
  const P2pProof& proof = file->proofs.at(gpu_);
  return {*file->handle, proof.on_stream, proof.batched};
}

IoTally P2pBuffer::load(Medium& medium, std::span<const Extent> extents,
                        std::span<std::uint32_t> sums) {
  const Permit permit = permit_for(medium);
  const auto context = copier().enter();
  std::vector<IoPiece> pieces = back_to_back(extents, buffer());
  for (IoPiece& piece : pieces) piece.offset = offset_in_device(piece.offset);
  const IoTally tally{.requests = pieces.size()};
  const auto sum = [&] { copier().checksum(buffer(), sums); };
  if (pieces.size() == 1 && permit.on_stream &&
      channel_->read_on_stream(permit.handle, pieces[0], sum)) {
    return tally;
  }
  if (pieces.size() == 1 || !permit.batched || !channel_->read_batched(permit.handle, pieces)) {
    for (const IoPiece& piece : pieces) channel_->read(permit.handle, piece);
  }
  sum();
  return tally;
}

IoTally P2pBuffer::store(Medium& medium, Extent extent, std::span<std::uint32_t> sums) {
  const Permit permit = permit_for(medium);
  const auto context = copier().enter();
  copier().checksum(buffer(), sums);
  {
    const auto gate = medium.disk()->hold_off_buffered_writes();
    channel_->write(permit.handle, {offset_in_device(extent.offset), {buffer(), extent.bytes}});
  }
  medium.flush(extent);
  return {.requests = 1};
}

}  // namespace pmgpu::detail
