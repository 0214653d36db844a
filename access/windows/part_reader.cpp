#include "access/windows/part_reader.hpp"

#include <algorithm>

#include "access/paths/path_choice.hpp"
#include "access/windows/read_ahead.hpp"
#include "base/error.hpp"

namespace pmgpu::detail {
namespace {

/// Whole blocks, in address order, that cover `parts`.
std::vector<Extent> runs_over(std::vector<Extent> parts) {
  std::sort(parts.begin(), parts.end(), [](Extent a, Extent b) { return a.offset < b.offset; });
  std::vector<Extent> runs;
  for (const Extent part : parts) {
    if (part.bytes > 0) add_run(runs, part.widened(kBlockBytes));
  }
  return runs;
}

std::uint64_t whole_bytes(const PartSet& set) {
  std::uint64_t bytes = 0;
  for (const Extent part : set.parts) bytes += part.bytes > 0 ? part.widened(kBlockBytes).bytes : 0;
  return bytes;
}

}  // namespace

PartReader::PartReader(std::shared_ptr<Processor> processor, const std::vector<Array>& arrays,
                       std::uint64_t sets, Describe describe, Hold hold)
    : processor_(std::move(processor)), sets_(sets), describe_(std::move(describe)) {
  for (const Array& array : arrays) arrays_.push_back(current_version(array));
  const Needs needs = find_needs();
  const StoredArray& first = *arrays_.at(0);
  path_ = choose_path(
      *processor_, {first.name(), first.medium(), Mode::read, Use::map}, [&](Path path) {
        const bool maps = hold == Hold::all || path == Path::mapped || path == Path::page_cache;
        if (path == Path::page_cache && hold == Hold::as_needed &&
            processor_->options().path == Path::automatic) {
          processor_->host_budget().require(2 * needs.bytes,
                                            "holding it, and as much again for the work,");
        }
        maps ? map_all(needs, path) : prepare_buffers(needs, path);
      });
}

PartReader::Needs PartReader::find_needs() const {
  // A map costs more than verifying this much that is not wanted.
  constexpr std::uint64_t kGap = 1_MiB;
  Needs needs{.runs = std::vector<std::vector<Extent>>(arrays_.size())};
  PartSet set;
  std::vector<std::size_t> open;  // for each place in a set, the run that its last part went to
  for (std::uint64_t index = 0; index < sets_; ++index) {
    describe_(index, set);
    needs.largest_set = std::max(needs.largest_set, whole_bytes(set));
    std::vector<Extent>& runs = needs.runs.at(set.array);
    if (runs.empty()) open.clear();
    open.resize(set.parts.size(), ~std::size_t{0});
    for (std::size_t place = 0; place < set.parts.size(); ++place) {
      const Extent part = set.parts[place];
      if (part.bytes == 0) continue;
      if (open[place] < runs.size() && part.offset - runs[open[place]].end() <= kGap) {
        runs[open[place]].bytes = part.end() - runs[open[place]].offset;
      } else {
        open[place] = runs.size();
        runs.push_back(part);
      }
    }
  }
  for (std::vector<Extent>& runs : needs.runs) {
    runs = runs_over(std::move(runs));
    needs.bytes += total_bytes(runs);
  }
  return needs;
}

void PartReader::map_all(const Needs& needs, Path path) {
  // Half of what Linux lets a process map.
  constexpr std::size_t kMostMaps = 32'768;
  std::size_t count = 0;
  for (const auto& runs : needs.runs) count += runs.size();
  if (count > kMostMaps && path != Path::p2p) {
    fail(Errc::path_unavailable, "it would take {} maps, and {} are the most", count, kMostMaps);
  }
  // Asked for all at once, so that nothing is read in only to be dropped when more is refused.
  if (path == Path::page_cache) processor_->host_budget().require(needs.bytes, "holding it");
  std::vector<ReadMap> maps;
  std::vector<std::vector<Placed>> mapped(arrays_.size());
  for (std::size_t array = 0; array < arrays_.size(); ++array) {
    for (const Extent run : needs.runs[array]) {
      maps.emplace_back(*processor_, arrays_[array], arrays_[array]->blocks_around(run), path);
      mapped[array].push_back({run, maps.back().data()});
    }
  }
  maps_ = std::move(maps);
  mapped_ = std::move(mapped);
}

void PartReader::prepare_buffers(const Needs& needs, Path path) {
  std::vector<ArrayReader> readers;
  for (const auto& array : arrays_) {
    if (path == Path::p2p) readers.emplace_back(*processor_, array, path);
  }
  // The buffers take at most half of what is left; the caller may need the rest.
  const Budget& budget = path == Path::p2p ? processor_->own_budget() : processor_->host_budget();
  const std::uint64_t share = round_down(budget.left() / (2 * kWindowBuffers), kBlockBytes);
  const std::uint64_t bytes = std::max(
      {kBlockBytes, needs.largest_set, std::min({2 * needs.bytes, share, kLargestWindow})});
  buffers_ =
      path == Path::p2p
          ? PinnedMemory{.address = processor_->allocate(kWindowBuffers * bytes, "its windows")}
          : processor_->allocate_pinned(kWindowBuffers * bytes, "staging it");
  buffer_bytes_ = bytes;
  readers_ = std::move(readers);
}

const std::byte* PartReader::address_in(const std::vector<Placed>& places, Extent part) {
  if (part.bytes == 0) return nullptr;
  const Placed& placed =
      *std::partition_point(places.begin(), places.end(),
                            [&](const Placed& each) { return each.run.end() <= part.offset; });
  return placed.address + (part.offset - placed.run.offset);
}

void PartReader::use_mapped(std::uint64_t most_sets, const UseWindow& use) const {
  PartSet set;
  std::vector<const std::byte*> addresses;
  for (std::uint64_t first = 0; first < sets_; first += most_sets) {
    const std::uint64_t count = std::min(most_sets, sets_ - first);
    poll_interruption();
    addresses.clear();
    for (std::uint64_t index = first; index < first + count; ++index) {
      describe_(index, set);
      for (const Extent part : set.parts) addresses.push_back(address_in(mapped_[set.array], part));
    }
    use(first, count, addresses);
  }
}

std::unique_ptr<Workers::Job> PartReader::fill(std::size_t array, const std::vector<Extent>& parts,
                                               std::uint64_t place, Fence free,
                                               std::vector<const std::byte*>& addresses) {
  const bool is_staged = readers_.empty();
  std::vector<Delivery> wanted;
  std::vector<Placed> places;
  for (const Extent run : runs_over(parts)) {
    std::byte* const address = buffers_.address.get() + place;
    const Extent own = arrays_[array]->blocks_around(run);
    wanted.push_back(is_staged ? Delivery{run, buffers_.host + place} : Delivery{own, address});
    places.push_back({run, address});
    place += run.bytes;
    copied_bytes_ += own.bytes;
  }
  for (const Extent part : parts) addresses.push_back(address_in(places, part));
  return is_staged ? start_staging(*processor_, *arrays_[array], std::move(wanted), std::move(free))
                   : readers_[array].start(std::move(wanted), std::move(free));
}

void PartReader::for_each_window(std::uint64_t most_sets, const UseWindow& use) {
  if (!copies()) return use_mapped(most_sets, use);
  std::uint64_t next = 0;
  const auto fill_next = [&](std::size_t buffer, Fence free) -> Filling {
    const std::uint64_t first = next;
    std::size_t array = 0;
    std::uint64_t bytes = 0;
    std::vector<Extent> parts;
    for (PartSet set; next < sets_ && next - first < most_sets; ++next) {
      describe_(next, set);
      bytes += whole_bytes(set);
      if (next > first && (set.array != array || bytes > buffer_bytes_)) break;
      array = set.array;
      parts.insert(parts.end(), set.parts.begin(), set.parts.end());
    }
    if (next == first) return {};
    std::vector<const std::byte*> addresses;
    auto job = fill(array, parts, buffer * buffer_bytes_, std::move(free), addresses);
    return {std::move(job), [&use, first, count = next - first, addresses = std::move(addresses)] {
              use(first, count, addresses);
            }};
  };
  read_ahead(kWindowBuffers, fill_next, [&] { return processor_->fence(); });
}

}  // namespace pmgpu::detail
