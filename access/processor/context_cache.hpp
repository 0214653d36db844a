#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/path.hpp>

#include "base/sizes.hpp"
#include "store/arrays/trust.hpp"

namespace pmgpu::detail {

class Store;
class StoredArray;

/// What a context keeps of arrays between calls: verified maps, and what was placed in a
/// processor's memory. It holds no lock, no space and no namespace open, and so no writer off; a
/// change gives the array a new id or revision, under which nothing older is found.
///
/// Any thread may call it, but for one that a kernel waits for: dropping an item may wait for the
/// GPU. An item is idle unless a borrower has it, and those that have been idle longest go first.
class ContextCache {
 public:
  /// The number of a GPU, or none for the host.
  using Device = std::optional<int>;

  /// Each map takes one of the few that Linux gives a process.
  static constexpr std::size_t kMostItems = 4096;

  /// What was made of an array, and how.
  struct Label {
    std::string kind;
    Device processor;
    Path path{};
    Verify verify{};

    auto operator<=>(const Label&) const = default;
  };

  /// Items of one pool share a limit.
  struct Pool {
    enum class Holds : std::uint8_t { the_medium, file_pages, copies };
    Holds holds{};
    Device memory;

    bool operator==(const Pool&) const = default;
  };

  /// Of one of the arrays that share a copy.
  struct CopiedRun {
    std::size_t array = 0;  ///< its place among them
    std::uint64_t id = 0;
    std::uint64_t revision = 0;
    std::uint64_t array_bytes = 0;  ///< an append changes the last block
    Extent blocks;

    [[nodiscard]] bool contains(const CopiedRun& other) const {
      return id == other.id && revision == other.revision && array_bytes == other.array_bytes &&
             blocks.contains(other.blocks);
    }
  };

  struct Item {
    std::shared_ptr<std::byte> address;
    Extent part;  ///< of the array for a map, and otherwise of `address`
    Pool pool;
    Trust::Time read_at;
    std::vector<CopiedRun> runs;  ///< end to end, if it is a copy of runs

    [[nodiscard]] std::uint64_t memory_bytes() const {
      return pool.holds == Pool::Holds::the_medium ? 0 : part.bytes;
    }
  };

  struct Found {
    std::shared_ptr<const Item> item;
    /// An item whose trust has run out has left the cache.
    bool is_trusted = false;
  };

  /// Only a cache that is made this way is known to the calls for the whole process.
  static std::shared_ptr<ContextCache> make();

  /// An item that contains `part`.
  [[nodiscard]] Found find(const StoredArray& array, const Label& label, Extent part = {});
  /// In place of those that it overlaps, if its pool can be brought within `limit` with it.
  void keep(const StoredArray& array, const Label& label, std::shared_ptr<const Item> item,
            std::uint64_t limit);

  [[nodiscard]] std::uint64_t idle_bytes_in(const Pool& pool) const;
  /// Leaves at most so many idle bytes in that memory, and returns how many it has left.
  std::uint64_t trim(Device memory, std::uint64_t most_idle);
  /// Drops the items of arrays that can no longer be read. A namespace drops its own as it closes.
  void drop_unreachable();
  /// Only those of one processor, so that a call on the CPU waits for no GPU.
  void drop_unreachable(Device processor);
  void clear();

  /// The same over all contexts, which compete for one machine.
  [[nodiscard]] static std::uint64_t idle_bytes_of_process(const Pool& pool);
  static void trim_process(Device memory, std::uint64_t most_idle);
  /// For when the system has refused memory, or a registration. True if any went.
  static bool drop_idle_of_process();
  static bool drop_idle_registrations_of_process();

 private:
  struct Key {
    std::uintptr_t store = 0;
    std::uint64_t array_id = 0;
    Label label;
    std::uint64_t offset = 0;

    auto operator<=>(const Key&) const = default;
  };

  struct Entry {
    std::shared_ptr<const Item> item;
    std::weak_ptr<const Store> store;
    /// The array's space in a writer. A reader keeps all of its commit, so there it is the store.
    std::weak_ptr<const void> keeper;
    std::uint64_t revision = 0;
    std::uint64_t array_bytes = 0;
    std::uint64_t data_offset = 0;
    std::uint64_t last_use = 0;

    [[nodiscard]] bool is_idle() const { return item.use_count() == 1; }
    [[nodiscard]] bool is_reachable() const { return !store.expired() && !keeper.expired(); }
  };

  using Choice = std::function<bool(const Label&, const Entry&)>;
  using Entries = std::map<Key, Entry>;
  /// Declared before the lock's guard, so that its items end outside the lock.
  using Dropped = std::vector<std::shared_ptr<const Item>>;

  static Key key_of(const StoredArray& array, const Label& label, std::uint64_t offset);
  static bool shows(const Entry& entry, const StoredArray& array);
  /// A forked child leaves its parent's cache alone, since that may be locked for good.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }
  bool drop_if(const Choice& is_to_go);
  static bool drop_of_process_if(const Choice& is_to_go);
  Entries::iterator drop(Entries::iterator entry, Dropped& dropped);
  /// Drops idle entries until they have weighed `amount`, or none if all of them weigh less.
  bool evict(std::uint64_t amount, const std::function<std::uint64_t(const Item&)>& weigh,
             Dropped& dropped);

  pid_t process_ = getpid();
  mutable std::mutex mutex_;  // guards the rest
  Entries entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace pmgpu::detail
