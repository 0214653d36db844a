#include "access/processor/cpu_processor.hpp"

#include <algorithm>
#include <cstring>

#include "base/checksum/checksum.hpp"
#include "base/checksum/exclusive_or.hpp"
#include "base/error.hpp"
#include "base/os/host_memory.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

class CpuCopier final : public Copier {
 public:
  void start_copy(std::span<const Copy> copies) override {
    for (const Copy& each : copies) std::memcpy(each.target, each.source, each.bytes);
  }
  void download(const std::byte* source, std::span<std::byte> target) override {
    std::copy_n(source, target.size(), target.begin());
  }
  void upload(std::span<const std::byte> source, std::byte* target) override {
    std::ranges::copy(source, target);
  }
  void fold(std::span<std::byte> blocks, std::span<std::byte> row) override {
    for (std::uint64_t at = row.size(); at < blocks.size(); at += row.size())
      xor_into(blocks.first(std::min(row.size(), blocks.size() - at)), &blocks[at]);
    download(blocks.data(), row);
  }
  void checksum(const std::byte* blocks, std::span<std::uint32_t> sums) override {
    checksum_blocks({blocks, sums.size() * kBlockBytes}, sums);
  }
};

}  // namespace

std::unique_ptr<Copier> CpuProcessor::make_copier() { return std::make_unique<CpuCopier>(); }

std::string CpuProcessor::name() const {
  return fmt::format("{} thread{}", thread_count(), thread_count() == 1 ? "" : "s");
}

Address CpuProcessor::attach_once(const std::shared_ptr<Mapping>& mapping) {
  return {mapping, mapping->bytes().data()};
}

void CpuProcessor::checksum(const Mapping& mapping, const std::byte* /*address*/,
                            std::span<std::uint32_t> sums) {
  checksum_blocks(mapping.bytes(), sums);
}

Address CpuProcessor::allocate_uncharged(std::uint64_t bytes, std::string_view /*purpose*/) {
  const auto memory = Mapping::anonymous(bytes);
  return {memory, memory->bytes().data()};
}

std::uint64_t CpuProcessor::own_memory_bytes() const { return available_host_memory(); }

void CpuProcessor::fill(void* target, std::uint8_t value, std::uint64_t bytes) {
  parallel_for(bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    std::memset(static_cast<std::byte*>(target) + begin, value, end - begin);
  });
}

void CpuProcessor::upload(void* target, std::span<const std::byte> source) {
  std::copy(source.begin(), source.end(), static_cast<std::byte*>(target));
}

void CpuProcessor::download(const void* source, std::span<std::byte> target) {
  std::copy_n(static_cast<const std::byte*>(source), target.size(), target.begin());
}

}  // namespace pmgpu::detail
