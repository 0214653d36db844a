#include "store/in_place/log_index.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "store/in_place/patches.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kWordBytes = sizeof(std::uint64_t);
/// What a piece's indices and values take at most when they are loaded.
constexpr std::uint64_t kLoadedBytes = 1_MiB;

void require_well_formed(bool condition) {
  if (!condition) fail(Errc::damaged, "the redo log is malformed");
}

void index_section(const ArrayRecord& array, const SectionHeader& header, std::uint64_t indices_at,
                   const ReadLog& read, ArrayLog& index) {
  const bool is_data = header.target == LogTarget::data;
  const bool is_parity = header.target == LogTarget::parity;
  require_well_formed(
      is_data || ((is_parity || header.target == LogTarget::tables) && header.unit == kBlockBytes));
  std::uint64_t target_bytes = is_data ? array.bytes : checksum_table_bytes(array.blocks());
  if (is_parity) target_bytes = array.parity().bytes;
  const std::uint64_t values_at = indices_at + (header.count * kWordBytes);
  std::vector<std::uint64_t> indices;
  for (std::uint64_t done = 0; done < header.count; done += indices.size()) {
    const std::uint64_t least = done > 0 ? indices.back() : 0;
    const std::uint64_t at = indices_at + (done * kWordBytes);
    indices.resize(std::min(header.count - done, kLoadedBytes / kWordBytes));
    read(at, std::as_writable_bytes(std::span(indices)));
    require_well_formed(indices.front() >= least &&
                        Patches{header.unit, indices}.fit(target_bytes));
    if (is_data) index.add_data(header.unit, indices, at, values_at + (done * header.unit));
    if (is_parity) index.add_parity(indices, values_at + (done * kBlockBytes));
    for (std::uint64_t i = 0; !is_data && !is_parity && i < indices.size(); ++i) {
      index.add_page(indices[i], values_at + ((done + i) * kBlockBytes));
    }
  }
}

}  // namespace

void ArrayLog::overwrite(Runs& runs, Extent run, std::uint64_t values_at) {
  for (auto older = runs.upper_bound(run.offset);
       older != runs.end() && older->second.offset < run.end();) {
    Run& rest = older->second;
    if (rest.offset < run.offset) runs.emplace_hint(older, run.offset, rest);
    if (older->first <= run.end()) {
      older = runs.erase(older);
    } else {
      rest = {run.end(), rest.values_at + (run.end() - rest.offset)};
    }
  }
  runs.emplace(run.end(), Run{run.offset, values_at});
}

void ArrayLog::add_run(Extent run, std::uint64_t values_at) {
  for (auto number = run.offset / kRegionBytes; number * kRegionBytes < run.end(); ++number) {
    const Extent part = run.overlap({number * kRegionBytes, kRegionBytes});
    Region& region = regions_[number];
    if (region.layers.empty()) region.layers.emplace_back();
    overwrite(region.layers.back().runs, part, values_at + (part.offset - run.offset));
    region.hull = hull_of(region.hull, part);
  }
}

void ArrayLog::add_data(std::uint64_t unit, std::span<const std::uint64_t> indices,
                        std::uint64_t indices_at, std::uint64_t values_at) {
  const std::uint64_t most = kLoadedBytes / (unit + kWordBytes);
  // Every read of a region loads its pieces, so many small sections must not make as many.
  const bool is_small = indices.size() <= std::min<std::uint64_t>(most, 4096);
  for (std::uint64_t done = 0; done < indices.size();) {
    const std::uint64_t region = indices[done] * unit / kRegionBytes;
    auto own = indices.subspan(done, std::min(most, indices.size() - done));
    own = {own.begin(),
           std::lower_bound(own.begin(), own.end(), (region + 1) * kRegionBytes / unit)};
    // An entry that is large, or lies in two regions, goes alone.
    if (own.empty()) own = indices.subspan(done, 1);
    const Extent hull = Patches{unit, own}.hull();
    const std::uint64_t values = values_at + (done * unit);
    if (hull.bytes == own.size() * unit &&
        std::adjacent_find(own.begin(), own.end()) == own.end()) {
      add_run(hull, values);
    } else if (is_small) {
      for (std::uint64_t i = 0; i < own.size(); ++i)
        add_run({own[i] * unit, unit}, values + (i * unit));
    } else {
      Region& changed = regions_[region];
      changed.layers.push_back(
          {{hull, values, indices_at + (done * kWordBytes), unit, own.size()}});
      changed.hull = hull_of(changed.hull, hull);
    }
    done += own.size();
  }
}

void ArrayLog::add_parity(std::span<const std::uint64_t> numbers, std::uint64_t values_at) {
  for (std::uint64_t first = 0, count = 0; first < numbers.size(); first += count) {
    count = 1;
    while (first + count < numbers.size() && numbers[first + count] == numbers[first] + count)
      ++count;
    overwrite(parity_, {numbers[first] * kBlockBytes, count * kBlockBytes},
              values_at + (first * kBlockBytes));
  }
}

std::vector<Extent> ArrayLog::parity_runs() const {
  std::vector<Extent> all;
  for (const auto& [end, run] : parity_) detail::add_run(all, {run.offset, end - run.offset});
  return all;
}

bool ArrayLog::has_parity(std::uint64_t number) const {
  const auto run = parity_.upper_bound(number * kBlockBytes);
  return run != parity_.end() && run->second.offset <= number * kBlockBytes;
}

std::vector<std::uint64_t> ArrayLog::regions() const {
  std::vector<std::uint64_t> all;
  all.reserve(regions_.size());
  for (const auto& [region, changes] : regions_) all.push_back(region);
  return all;
}

std::vector<Extent> ArrayLog::spans() const {
  std::vector<Extent> all;
  for (const auto& [region, changes] : regions_) {
    if (changes.hull.bytes > 0) detail::add_run(all, changes.hull.widened(kBlockBytes));
  }
  return all;
}

std::vector<Extent> ArrayLog::blocks(const ReadLog& read) const {
  std::vector<Extent> all;
  for (const auto& [region, changes] : regions_) {
    for (const Extent run : runs_in(region, read)) detail::add_run(all, run.widened(kBlockBytes));
  }
  return all;
}

std::vector<std::uint64_t> ArrayLog::indices_of(const Piece& piece, const ReadLog& read) {
  std::vector<std::uint64_t> indices(piece.count);
  if (piece.count > 0) read(piece.indices_at, std::as_writable_bytes(std::span(indices)));
  return indices;
}

std::vector<Extent> ArrayLog::runs_in(std::uint64_t region, const ReadLog& read) const {
  std::vector<Extent> runs;
  std::size_t joined = 0;
  const auto join = [&] {
    const auto by_offset = [](Extent a, Extent b) { return a.offset < b.offset; };
    if (!std::is_sorted(runs.begin(), runs.end(), by_offset))
      std::sort(runs.begin(), runs.end(), by_offset);
    for (const Extent run : std::exchange(runs, {})) detail::add_run(runs, run);
    joined = runs.size();
  };
  for (const auto& [piece, later] : regions_.at(region).layers) {
    for (const std::uint64_t index : indices_of(piece, read))
      runs.push_back({index * piece.unit, piece.unit});
    for (const auto& [end, run] : later) runs.push_back({run.offset, end - run.offset});
    // The same bytes may be written any number of times.
    if (runs.size() > (2 * joined) + kBlockBytes) join();
  }
  join();
  return runs;
}

void ArrayLog::patch(const Piece& piece, Extent wanted, std::span<std::byte> bytes,
                     const ReadLog& read) {
  if (piece.hull.overlap(wanted).bytes == 0) return;
  const std::vector<std::uint64_t> all = indices_of(piece, read);
  const auto first = std::lower_bound(all.begin(), all.end(), wanted.offset / piece.unit);
  const std::span indices(first,
                          std::lower_bound(first, all.end(), ceil_div(wanted.end(), piece.unit)));
  std::vector<std::byte> values(indices.size() * piece.unit);
  read(piece.values_at + ((first - all.begin()) * piece.unit), values);
  Patches{piece.unit, indices, values.data()}.patch(wanted.offset, bytes);
}

void ArrayLog::patch(const Runs& runs, Extent wanted, std::span<std::byte> bytes,
                     const ReadLog& read) {
  // The rows of a scatter lie side by side in the log, and are read as one.
  std::vector<std::span<std::byte>> targets;
  Extent source;
  const auto deliver = [&] {
    std::vector<std::byte> values(targets.size() > 1 ? source.bytes : 0);
    if (!targets.empty()) read(source.offset, values.empty() ? targets[0] : std::span(values));
    for (std::size_t i = 0, at = 0; at < values.size(); at += targets[i++].size())
      std::copy_n(&values[at], targets[i].size(), targets[i].begin());
    targets.clear();
  };
  for (auto next = runs.upper_bound(wanted.offset);
       next != runs.end() && next->second.offset < wanted.end(); ++next) {
    const auto& [end, run] = *next;
    const Extent part = wanted.overlap({run.offset, end - run.offset});
    const std::uint64_t at = run.values_at + (part.offset - run.offset);
    if (at != source.end() || source.bytes + part.bytes > 64_KiB) {
      deliver();
      source = {at, 0};
    }
    source.bytes += part.bytes;
    targets.push_back(bytes.subspan(part.offset - wanted.offset, part.bytes));
  }
  deliver();
}

void ArrayLog::patch(std::uint64_t offset, std::span<std::byte> bytes, const ReadLog& read) const {
  const Extent wanted{offset, bytes.size()};
  for (auto region = regions_.lower_bound(offset / kRegionBytes);
       region != regions_.end() && region->first * kRegionBytes < wanted.end(); ++region) {
    for (const auto& [piece, runs] : region->second.layers) {
      patch(piece, wanted, bytes, read);
      patch(runs, wanted, bytes, read);
    }
  }
}

bool ArrayLog::read_page(std::uint64_t region, TablePage& page, const ReadLog& read) const {
  const auto found = regions_.find(region);
  const auto at = found != regions_.end() ? found->second.page_at : std::nullopt;
  if (at) read(*at, std::as_writable_bytes(std::span(&page, 1)));
  return at.has_value();
}

LogIndex index_log(const Catalog& catalog, std::uint64_t log_bytes, const ReadLog& read) {
  LogIndex index;
  for (std::uint64_t at = 0; at < log_bytes;) {
    SectionHeader header{};
    require_well_formed(log_bytes - at >= sizeof header);
    read(at, std::as_writable_bytes(std::span(&header, 1)));
    at += sizeof header;
    require_well_formed(header.count > 0 && header.count <= (log_bytes - at) / kWordBytes &&
                        header.unit <= ((log_bytes - at) / header.count) - kWordBytes);
    // An array may have been removed while the log was stuck, or by its own transaction.
    if (const ArrayRecord* const array = catalog.find(header.array_id).second) {
      require_well_formed(array->in_place.log == LogState::pending);
      index_section(*array, header, at, read, index[header.array_id]);
    }
    at += round_up(header.count * (kWordBytes + header.unit), kWordBytes);
  }
  for (const std::uint64_t id : catalog.pending()) require_well_formed(index.contains(id));
  return index;
}

}  // namespace pmgpu::detail
