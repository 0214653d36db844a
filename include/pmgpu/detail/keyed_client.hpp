#pragma once

// How kernels change a keyed store. Not part of the API.
//
// A new record lies in the room, which is pinned memory, until the next launch. To publish it, a
// thread looks at its key's slot, then takes a ticket of the append ring, and then swaps the slot.
// So the changes to a key reach the log in the order in which kernels saw them. A thread that loses
// the slot posts an empty row.

#include <cstdint>

#include <pmgpu/detail/append_ring.hpp>
#include <pmgpu/detail/kernel_index.hpp>

namespace pmgpu::detail::keyed {

/// Records take whole cells of the room. Each cell has the entry of its own number.
inline constexpr std::uint64_t kCellBytes = 128;
inline constexpr std::uint64_t kLongestValue = std::uint64_t{8} << 30U;

/// A row of the append ring.
struct Change {
  static constexpr std::uint64_t kEmptyRow = 1;
  static constexpr unsigned kCellBits = 30;

  std::uint64_t cell = 0;
  std::uint64_t bytes = 0;

  static Change of(std::uint64_t row) { return {row % (1U << kCellBits), row >> kCellBits}; }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t row() const { return (bytes << kCellBits) | cell; }
};

/// Cells that are handed out in order. In GPU memory.
struct Cells {
  alignas(128) std::uint64_t next;
  std::uint64_t end;
};

struct Room {
  Cells for_all;
  Cells for_erasures;  ///< so that a full store can be emptied
};

struct Link {
  Table table;
  appends::Link appends;
  Room* room = nullptr;
  bool notes_uses = false;
};

/// A record that is not published yet.
struct Draft {
  Receipt::Status status = Receipt::Status::failed;
  Change change;
  Hash128 hash;  ///< in its group's first thread
  std::uint64_t* value = nullptr;
};

enum class Publish : std::uint8_t { put, insert, erasure };

template <class Machine>
class Client {
 public:
  PMGPU_HOST_DEVICE explicit Client(const Link& link)
      : link_(link), index_(link.table), appends_(link.appends) {}

  PMGPU_CALLS_MACHINE
  template <class Group>
  [[nodiscard]] PMGPU_HOST_DEVICE ByteView find(const Group& group, ByteView key) const {
    group.sync();  // the key may be the work of all its threads
    const ByteView found = group.thread_rank() == 0 ? look_up(key) : ByteView();
    const auto address = Machine::share(group, reinterpret_cast<std::uintptr_t>(found.data));
    return {pointer_to(address), Machine::share(group, found.size)};
  }

  PMGPU_CALLS_MACHINE
  template <class Group>
  [[nodiscard]] PMGPU_HOST_DEVICE Draft reserve(const Group& group, ByteView key,
                                                std::uint64_t value_bytes) const {
    Draft draft = allocate(group, key.size, value_bytes);
    if (draft.status != Receipt::Status::accepted) return draft;
    write(group, draft, key, {});
    if (group.thread_rank() == 0) draft.hash = link_.table.hash(key);
    group.sync();  // the caller may reuse the key
    return draft;
  }

  PMGPU_CALLS_MACHINE
  template <class Group>
  PMGPU_HOST_DEVICE Receipt publish(const Group& group, const Draft& draft, Publish how) const {
    if (draft.status != Receipt::Status::accepted) return {draft.status};
    group.sync();
    return share(group, group.thread_rank() == 0 ? install(draft, how) : Receipt());
  }

  PMGPU_CALLS_MACHINE
  template <class Group>
  PMGPU_HOST_DEVICE Receipt put(const Group& group, ByteView key, ByteView value,
                                Publish how) const {
    // Then it takes no room.
    if (how == Publish::insert && find(group, key)) return {Receipt::Status::exists};
    Draft draft = allocate(group, key.size, value.size);
    if (draft.status != Receipt::Status::accepted) return {draft.status};
    write(group, draft, key, value);
    if (group.thread_rank() == 0) draft.hash = link_.table.hash(key);
    return publish(group, draft, how);
  }

  PMGPU_HOST_DEVICE Receipt erase(ByteView key) const {
    if (key.size > kLongestKey) return {Receipt::Status::too_long};
    const Hash128 hash = link_.table.hash(key);
    if (index_.value_at(index_.probe(hash)) == nullptr)
      return appends_.receipt_for_all(Receipt::Status::accepted);
    std::uint64_t cell = take(link_.room->for_erasures, 1);
    if (cell == kNoCell) cell = take(link_.room->for_all, 1);
    if (cell == kNoCell) return {Receipt::Status::full};
    std::uint64_t* const record = words_at(cell);
    record[0] = Head{Operation::erase, sizeof hash}.word();
    record[1] = hash.low;
    record[2] = hash.high;
    return install({Receipt::Status::accepted, {cell, Head::bytes_for(sizeof hash)}, hash},
                   Publish::erasure);
  }

 private:
  static constexpr std::uint64_t kNoCell = ~std::uint64_t{0};

  PMGPU_HOST_DEVICE static const void* pointer_to(std::uint64_t address) {
    return reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr): was one
  }
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t* words_at(std::uint64_t cell) const {
    return link_.appends.memory + (cell * (kCellBytes / 8));
  }

  PMGPU_CALLS_MACHINE
  template <class Group>
  PMGPU_HOST_DEVICE static Receipt share(const Group& group, Receipt receipt) {
    const std::uint64_t both =
        Machine::share(group, (receipt.ticket << 3U) | static_cast<std::uint64_t>(receipt.status));
    return {static_cast<Receipt::Status>(both % 8), both >> 3U};
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE ByteView look_up(ByteView key) const {
    if (key.size > kLongestKey) return {};
    Entry* const entry = index_.value_at(index_.probe(link_.table.hash(key)));
    if (entry == nullptr) return {};
    const std::uint64_t flagged = Machine::load(entry->bytes);
    if (link_.notes_uses && flagged < Entry::kUsed)
      Machine::store(entry->bytes, flagged | Entry::kUsed);
    const std::uint64_t bytes = flagged % Entry::kInserted;
    const std::uint64_t head = Head::bytes_for(key.size);
    if (bytes < head) return {};
    return {pointer_to(Machine::load(entry->record) + head), bytes - head};
  }

  PMGPU_CALLS_MACHINE
  PMGPU_HOST_DEVICE static std::uint64_t take(Cells& cells, std::uint64_t count) {
    // A long record that is refused must leave the rest to short ones.
    if (Machine::load(cells.next) + count > cells.end) return kNoCell;
    const std::uint64_t first = Machine::add(cells.next, count);
    return first + count <= cells.end ? first : kNoCell;
  }

  PMGPU_CALLS_MACHINE
  template <class Group>
  [[nodiscard]] PMGPU_HOST_DEVICE Draft allocate(const Group& group, std::uint64_t key_bytes,
                                                 std::uint64_t value_bytes) const {
    if (key_bytes > kLongestKey || value_bytes > kLongestValue) return {Receipt::Status::too_long};
    const std::uint64_t head = Head::bytes_for(key_bytes);
    const std::uint64_t cells = (head + value_bytes + kCellBytes - 1) / kCellBytes;
    const std::uint64_t cell =
        Machine::share(group, group.thread_rank() == 0 ? take(link_.room->for_all, cells) : 0);
    if (cell == kNoCell) return {Receipt::Status::full};
    return {Receipt::Status::accepted, {cell, head + value_bytes}, {}, words_at(cell) + (head / 8)};
  }

  /// In one pass, so that the stores of a group's threads coalesce.
  PMGPU_CALLS_MACHINE
  template <class Group>
  PMGPU_HOST_DEVICE void write(const Group& group, const Draft& draft, ByteView key,
                               ByteView value) const {
    std::uint64_t* const record = words_at(draft.change.cell);
    const std::uint64_t head = Head::bytes_for(key.size) / 8;
    for (std::uint64_t i = group.thread_rank(); i < head + words_for(value.size);
         i += group.size()) {
      std::uint64_t word = Head{Operation::put, static_cast<std::uint32_t>(key.size)}.word();
      if (i > 0) word = i < head ? word_of(key, i - 1) : word_of(value, i - head);
      record[i] = word;
    }
  }

  PMGPU_CALLS_MACHINE
  [[nodiscard]] PMGPU_HOST_DEVICE Receipt install(const Draft& draft, Publish how) const {
    const Change change = draft.change;
    const auto record = reinterpret_cast<std::uintptr_t>(words_at(change.cell));
    index_.write(change.cell, {draft.hash, how == Publish::erasure ? 0 : record,
                               change.bytes | (how == Publish::insert ? Entry::kInserted : 0)});
    Machine::fence_for_host();
    auto found = index_.probe(draft.hash);
    for (Entry* old = index_.value_at(found);;) {
      if (how == Publish::insert && old != nullptr) return {Receipt::Status::exists};
      const std::uint64_t ticket = appends_.take(1);
      if (ticket == ring::kFailed) return {Receipt::Status::failed};
      const bool has_won = index_.install(found, draft.hash, change.cell);
      appends_.post(ticket, has_won ? change.row() : Change::kEmptyRow);
      if (has_won) return {Receipt::Status::accepted, ticket + 1};
      found = index_.probe(draft.hash);
      old = index_.value_at(found);
      // It counts as made just before the change that won, so that threads which race on a key try
      // only once. But an insert has seen that there was no value.
      const bool lost_to_insert =
          old != nullptr && (Machine::load(old->bytes) & Entry::kInserted) != 0;
      if (how != Publish::insert && found.word != 0 && !lost_to_insert)
        return appends_.receipt_for_all(Receipt::Status::accepted);
    }
  }

  const Link& link_;
  Index<Machine> index_;
  appends::Client<Machine> appends_;
};

}  // namespace pmgpu::detail::keyed
