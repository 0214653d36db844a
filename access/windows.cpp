#include "access/windows.hpp"

#include <algorithm>
#include <atomic>

#include "access/array_map.hpp"
#include "access/path_choice.hpp"
#include "base/parallel.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kLargestWindow = 64_MiB;
constexpr std::uint64_t kBlocksPerRead = 1_MiB / kBlockBytes;

}  // namespace

WindowReader::WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays)
    : processor_(std::move(processor)) {
  for (const Array& array : arrays) arrays_.push_back(Handles::state(array));
  const StoredArray& first = *arrays_.at(0);
  path_ = choose_path(*processor_, {first.name(), first.medium_kind(), Mode::read},
                      [&](Path path) { path == Path::staged ? prepare_staging() : map_all(path); });
}

WindowReader::~WindowReader() = default;

void WindowReader::map_all(Path path) {
  // Asked for all at once, so that no array is read in only to be dropped when the next is refused.
  if (path == Path::page_cache) {
    std::uint64_t bytes = 0;
    for (const auto& array : arrays_) bytes += array->record().bytes;
    processor_->host_budget().require(bytes, "holding it");
  }
  std::vector<ReadMap> maps;
  maps.reserve(arrays_.size());
  for (const auto& array : arrays_) {
    maps.emplace_back(*processor_, array, Extent{0, array->record().bytes}, path);
  }
  maps_ = std::move(maps);
}

void WindowReader::prepare_staging() {
  std::uint64_t bytes = 0;
  for (const auto& array : arrays_) bytes = std::max(bytes, array->record().blocks() * kBlockBytes);
  // The two buffers take at most half of what is left; the caller may need the rest.
  const std::uint64_t share = round_down(processor_->host_budget().left() / 4, kBlockBytes);
  bytes = std::max(kBlockBytes, std::min({bytes, share, kLargestWindow}));
  buffer_charge_ = processor_->host_budget().charge(buffers_.size() * bytes, "staging it");
  for (Buffer& buffer : buffers_) {
    buffer.memory = Mapping::anonymous(bytes);
    buffer.address = processor_->attach(buffer.memory);
  }
}

void WindowReader::stage(const StoredArray& array, const Window& window,
                         std::span<const std::uint32_t> wanted, std::span<std::byte> buffer) {
  const Extent extent =
      array.blocks_around({window.first_block * kBlockBytes, window.blocks * kBlockBytes});
  std::vector<std::uint32_t> sums;
  if (processor_->options().verify == Verify::yes) sums = array.stored_checksums(extent);
  buffer = buffer.first(extent.bytes);

  std::atomic<std::uint64_t> bytes{0};
  parallel_for(window.blocks, kBlocksPerRead, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t block = begin; block < end; ++block) {
      const std::uint64_t run = block;
      while (block < end && wanted[block] != 0) ++block;
      if (block == run) continue;
      const auto target =
          buffer.first(std::min(block * kBlockBytes, buffer.size())).subspan(run * kBlockBytes);
      array.read_blocks(extent.offset + (run * kBlockBytes), target,
                        std::span(sums).subspan(sums.empty() ? 0 : run));
      bytes += target.size();
    }
  });
  staged_bytes_ += bytes;
}

void WindowReader::for_each_window(std::size_t index, const WantedBlocks& wanted,
                                   const std::function<void(const Window&)>& use) {
  const StoredArray& array = *arrays_.at(index);
  const std::uint64_t blocks = array.record().blocks();
  if (blocks == 0) return;
  if (path_.path != Path::staged) {
    use({maps_[index].data(), 0, blocks});
    return;
  }

  const std::span<const std::uint32_t> words = wanted();
  const std::uint64_t capacity = buffers_[0].memory->bytes().size() / kBlockBytes;
  processor_->wait();  // an earlier call's work may still be reading either buffer
  std::size_t turn = 0;
  for (std::uint64_t block = 0; block < blocks;) {
    if (words[block] == 0) {
      ++block;
      continue;
    }
    const Buffer& buffer = buffers_[turn++ % buffers_.size()];
    const Window window{buffer.address.get(), block, std::min(capacity, blocks - block)};
    stage(array, window, words.subspan(block), buffer.memory->bytes());
    processor_->wait();  // frees the other buffer for the next round
    use(window);
    block += window.blocks;
  }
}

}  // namespace pmgpu::detail
