#pragma once

// Where in a redo log each byte's new value lies, so that a log of any size is read, summed and
// applied in fixed memory. docs/format.md has its bytes.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "store/format/catalog.hpp"
#include "store/format/checksum_table.hpp"

namespace pmgpu::detail {

/// The values are stored.
enum class LogTarget : std::uint64_t {
  data = 1,
  tables = 2,  ///< whole pages, for both copies
  parity = 3,  ///< whole blocks
};

/// As it is stored.
struct SectionHeader {
  std::uint64_t array_id;
  LogTarget target;
  std::uint64_t unit;
  std::uint64_t count;
};

/// Gives verified bytes of the log. Any thread may call it.
using ReadLog = std::function<void(std::uint64_t offset, std::span<std::byte> out)>;

/// What a log changes in one array, by *region*: the blocks whose sums share a table page.
class ArrayLog {
 public:
  static constexpr std::uint64_t kRegionBytes = kSumsPerPage * kBlockBytes;

  /// All take the log's changes in its order, with their places in it.
  void add_data(std::uint64_t unit, std::span<const std::uint64_t> indices,
                std::uint64_t indices_at, std::uint64_t values_at);
  void add_page(std::uint64_t region, std::uint64_t at) { regions_[region].page_at = at; }
  void add_parity(std::span<const std::uint64_t> numbers, std::uint64_t values_at);

  /// Those in which anything changes, ascending.
  [[nodiscard]] std::vector<std::uint64_t> regions() const;
  /// Few runs of blocks that cover all data that changes.
  [[nodiscard]] std::vector<Extent> spans() const;
  /// The blocks in which data changes.
  [[nodiscard]] std::vector<Extent> blocks(const ReadLog& read) const;
  /// The bytes that change in one region, ascending and apart.
  [[nodiscard]] std::vector<Extent> runs_in(std::uint64_t region, const ReadLog& read) const;
  /// Lays the new values over `bytes`, which the array has from `offset` on.
  void patch(std::uint64_t offset, std::span<std::byte> bytes, const ReadLog& read) const;
  /// False if the log has no new table page for it.
  bool read_page(std::uint64_t region, TablePage& page, const ReadLog& read) const;

  // These count from the start of the parity.
  [[nodiscard]] std::vector<Extent> parity_runs() const;
  [[nodiscard]] bool has_parity(std::uint64_t number) const;
  void patch_parity(std::uint64_t offset, std::span<std::byte> bytes, const ReadLog& read) const {
    patch(parity_, {offset, bytes.size()}, bytes, read);
  }

 private:
  /// Neighbouring entries of a large section, whose indices stay in the log.
  struct Piece {
    Extent hull;
    std::uint64_t values_at = 0;
    std::uint64_t indices_at = 0;
    std::uint64_t unit = 0;
    std::uint64_t count = 0;
  };
  struct Run {
    std::uint64_t offset;
    std::uint64_t values_at;
  };
  /// Apart, by their ends.
  using Runs = std::map<std::uint64_t, Run>;
  /// A piece, or none, and the runs that came between it and the next.
  struct Layer {
    Piece piece;
    Runs runs;
  };
  struct Region {
    Extent hull;
    std::vector<Layer> layers;
    std::optional<std::uint64_t> page_at;
  };
  void add_run(Extent run, std::uint64_t values_at);
  static void overwrite(Runs& runs, Extent run, std::uint64_t values_at);
  static std::vector<std::uint64_t> indices_of(const Piece& piece, const ReadLog& read);
  static void patch(const Piece& piece, Extent wanted, std::span<std::byte> bytes,
                    const ReadLog& read);
  static void patch(const Runs& runs, Extent wanted, std::span<std::byte> bytes,
                    const ReadLog& read);

  std::map<std::uint64_t, Region> regions_;
  Runs parity_;
};

/// By array id.
using LogIndex = std::map<std::uint64_t, ArrayLog>;

/// Of the log that `catalog` names. Throws Errc::damaged if that is malformed.
LogIndex index_log(const Catalog& catalog, std::uint64_t log_bytes, const ReadLog& read);

}  // namespace pmgpu::detail
