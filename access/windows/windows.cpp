#include "access/windows/windows.hpp"

#include <algorithm>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "access/transfer/array_reader.hpp"
#include "access/windows/read_ahead.hpp"

namespace pmgpu::detail {
namespace {

/// The wanted blocks among `words`, which start at block `first`. Runs join across gaps of up to
/// `gap` blocks.
std::vector<Extent> wanted_runs(std::span<const std::uint32_t> words, std::uint64_t first,
                                std::uint64_t gap) {
  std::vector<Extent> runs;
  for (std::uint64_t i = 0; i < words.size(); ++i) {
    if (words[i] == 0) continue;
    const std::uint64_t offset = (first + i) * kBlockBytes;
    if (runs.empty() || offset > runs.back().end() + (gap * kBlockBytes))
      runs.push_back({offset, 0});
    runs.back().bytes = offset + kBlockBytes - runs.back().offset;
  }
  return runs;
}

}  // namespace

WindowReader::WindowReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays)
    : processor_(std::move(processor)) {
  for (const Array& array : arrays) arrays_.push_back(current_version(array));
  const StoredArray& first = *arrays_.at(0);
  path_ = choose_path(*processor_, {first.name(), first.medium(), Mode::read, Use::map},
                      [&](Path path) { fits_whole(path) ? map_all(path) : prepare_buffers(path); });
}

WindowReader::~WindowReader() = default;

const std::byte* WindowReader::mapped(std::size_t index) const {
  return copies() ? nullptr : maps_.at(index).data();
}

std::uint64_t WindowReader::total_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& array : arrays_) bytes += array->record().bytes;
  return bytes;
}

bool WindowReader::fits_whole(Path path) {
  if (path != Path::p2p) return path != Path::staged;
  // Its pool comes first, and the caller may need half of the rest.
  static_cast<void>(processor_->buffer_pool(path, Mode::read));
  return total_bytes() <= processor_->own_budget().left() / 2;
}

void WindowReader::map_all(Path path) {
  // Asked for all at once, so that no array is read in only to be dropped when the next is refused.
  if (path == Path::page_cache) processor_->host_budget().require(total_bytes(), "holding it");
  std::vector<ReadMap> maps;
  maps.reserve(arrays_.size());
  for (const auto& array : arrays_) {
    maps.emplace_back(*processor_, array, Extent{0, array->record().bytes}, path);
  }
  maps_ = std::move(maps);
}

void WindowReader::prepare_buffers(Path path) {
  std::vector<ArrayReader> readers;
  std::uint64_t bytes = 0;
  for (const auto& array : arrays_) {
    if (path == Path::p2p) readers.emplace_back(*processor_, array, path);
    bytes = std::max(bytes, array->record().blocks() * kBlockBytes);
  }
  // The buffers take at most half of what is left; the caller may need the rest.
  const Budget& budget = path == Path::p2p ? processor_->own_budget() : processor_->host_budget();
  const std::uint64_t share = round_down(budget.left() / (2 * kWindowBuffers), kBlockBytes);
  buffer_bytes_ = std::max(kBlockBytes, std::min({bytes, share, kLargestWindow}));
  // Staged blocks stay in host memory, from which a kernel loads only the bytes that it needs.
  buffers_ = path == Path::p2p
                 ? PinnedMemory{.address = processor_->allocate(kWindowBuffers * buffer_bytes_,
                                                                "its windows")}
                 : processor_->allocate_pinned(kWindowBuffers * buffer_bytes_, "staging it");
  readers_ = std::move(readers);
}

std::unique_ptr<Workers::Job> WindowReader::fill(std::size_t index, const std::vector<Extent>& runs,
                                                 std::uint64_t place, Fence free) {
  const StoredArray& array = *arrays_[index];
  for (const Extent run : runs) copied_bytes_ += array.blocks_around(run).bytes;
  if (readers_.empty()) {
    return start_staging(*processor_, array, keeping_distances(runs, buffers_.host + place),
                         std::move(free));
  }
  std::vector<Delivery> wanted = keeping_distances(runs, buffers_.address.get() + place);
  wanted.back().part = array.blocks_around(wanted.back().part);
  return readers_[index].start(std::move(wanted), std::move(free));
}

void WindowReader::for_each_window(std::size_t index, const WantedBlocks& wanted,
                                   const std::function<void(const Window&)>& use) {
  const std::uint64_t blocks = arrays_.at(index)->record().blocks();
  if (blocks == 0) return;
  poll_interruption();
  if (!copies()) {
    use({maps_[index].data(), 0, blocks});
    return;
  }

  // A drive reads a few more blocks sooner than it starts another request.
  const std::uint64_t gap = arrays_[index]->medium().disk() != nullptr ? 4 : 0;
  const std::span<const std::uint32_t> words = wanted();
  std::uint64_t block = 0;
  const auto fill_next = [&](std::size_t buffer, Fence free) -> Filling {
    while (block < blocks && words[block] == 0) ++block;
    if (block == blocks) return {};
    const std::uint64_t place = buffer * buffer_bytes_;
    const Window window{buffers_.address.get() + place, block,
                        std::min(buffer_bytes_ / kBlockBytes, blocks - block)};
    block += window.blocks;
    const auto runs =
        wanted_runs(words.subspan(window.first_block, window.blocks), window.first_block, gap);
    return {fill(index, runs, place, std::move(free)), [&, window] { use(window); }};
  };
  read_ahead(kWindowBuffers, fill_next, [&] { return processor_->fence(); });
}

}  // namespace pmgpu::detail
