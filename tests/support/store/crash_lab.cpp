#include "support/store/crash_lab.hpp"

#include <cstring>
#include <thread>

#include "bench/kernels/hash_table.hpp"
#include "store/handles.hpp"
#include "store/media.hpp"

namespace pmgpu::test {
namespace {

std::vector<std::size_t> differing(const Image& base, const Image& live, std::size_t unit,
                                   const std::vector<std::size_t>& pages) {
  std::vector<std::size_t> places;
  for (const std::size_t page : pages) {
    for (std::size_t at = page; at < page + kBlockBytes; at += unit) {
      if (std::memcmp(&base[at], &live[at], unit) != 0) places.push_back(at);
    }
  }
  return places;
}

bool has_unclosed_edit(const Array& array) {
  const InPlace state = current_version(array)->record().in_place;
  return !state.is_sealed() || state.mark != EditMark::none;
}

Bytes bytes_of(const Array& array) {
  Bytes bytes(array.bytes());
  array.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

bool extents_overlap(const Namespace& ns) {
  const StoredState state = store_of(ns)->reread();
  std::vector<Extent> all{state.superblock.catalog_extent(0), state.superblock.catalog_extent(1)};
  for_each_stored_array(state.catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.is_small()) return all.push_back(array.on_medium({0, array.bytes}));
    for (const Extent extent : array.extents()) all.push_back(extent);
  });
  std::sort(all.begin(), all.end(), [](Extent a, Extent b) { return a.offset < b.offset; });
  return std::adjacent_find(all.begin(), all.end(),
                            [](Extent a, Extent b) { return a.end() > b.offset; }) != all.end();
}

void sleep_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

struct StoredSlots {
  std::span<hash_table::Slot> slots;

  [[nodiscard]] std::uint64_t size() const { return slots.size(); }
  hash_table::Slot& operator[](std::uint64_t index) const { return slots[index]; }
  static bool persist(std::uint64_t /*index*/) { return true; }
};

}  // namespace

std::string_view as_text(const Image& image) {
  return {reinterpret_cast<const char*>(image.data()), image.size()};
}

void seal_all(Namespace& ns) {
  for (const ObjectInfo& object : ns.list()) {
    if (object.kind == "array" && has_unclosed_edit(ns.array(object.name)))
      ns.edit(object.name).close();
  }
}

Contents without_marks(Contents contents) {
  std::erase_if(contents, [](const auto& entry) { return entry.first.ends_with("#unsealed"); });
  return contents;
}

bool has_any_mix_of_stores(Contents found, const std::string& name, const Contents& before,
                           const Contents& after) {
  Bytes& bytes = found[name];
  const Bytes& older = before.at(name);
  const Bytes& newer = after.at(name);
  for (std::size_t i = 0; i < bytes.size() && i < older.size(); ++i) {
    if (bytes[i] == older[i]) bytes[i] = newer[i];
  }
  return without_marks(found) == without_marks(after);
}

void for_each_crash_image(const Image& durable, const Image& live, std::mt19937& random,
                          const UseImage& use) {
  Image base = durable;
  base.resize(live.size());
  std::vector<std::size_t> pages;
  for (std::size_t at = 0; at < live.size(); at += kBlockBytes) pages.push_back(at);
  pages = differing(base, live, kBlockBytes, pages);
  use(durable);
  if (pages.empty()) return;
  use(live);
  const auto use_mixed = [&](Image image, const Image& other, std::span<const std::size_t> places,
                             std::size_t unit) {
    for (const std::size_t at : places) std::memcpy(&image[at], &other[at], unit);
    use(image);
  };
  for (std::size_t i = 0; pages.size() > 1 && i < pages.size(); ++i) {
    use_mixed(base, live, {&pages[i], 1}, kBlockBytes);
    use_mixed(live, base, {&pages[i], 1}, kBlockBytes);
  }
  for (const std::size_t unit : {8, 64, 512}) {
    const std::vector<std::size_t> places = differing(base, live, unit, pages);
    for (int set = 0; places.size() > 1 && set < 3; ++set) {
      std::vector<std::size_t> chosen;
      for (std::size_t i = 0; i < places.size(); ++i) {
        if ((set == 0 ? i : random()) % 2 == 0) chosen.push_back(places[i]);
      }
      use_mixed(base, live, chosen, unit);
    }
  }
}

std::vector<Bytes> records_of(const Log& log) {
  std::vector<Bytes> all;
  for (const std::uint64_t first = log.first();;) {
    const LogRecords records = log.read(first + all.size());
    if (records.empty()) return all;
    for (const RecordView record : records) {
      std::ranges::copy(record,
                        std::as_writable_bytes(std::span(all.emplace_back(record.size()))).begin());
    }
  }
}

std::uint64_t append_to(Log& log, const std::vector<Bytes>& records) {
  std::vector<RecordView> views;
  views.reserve(records.size());
  for (const Bytes& record : records) views.push_back(std::as_bytes(std::span(record)));
  return log.append(views);
}

KeyedValues values_of(const KeyedStore& store) {
  const std::vector<std::string> keys = store.keys();
  KeyedValues values;
  store.get_many(std::vector<std::string_view>(keys.begin(), keys.end()),
                 [&](std::size_t index, std::uint64_t bytes) {
                   return std::as_writable_bytes(std::span(values[keys[index]] = Bytes(bytes)));
                 });
  return values;
}

void put(KeyedStore& store, const KeyedValues& values) {
  std::vector<std::string_view> keys;
  std::vector<std::span<const std::byte>> views;
  for (const auto& [key, value] : values) {
    keys.push_back(key);
    views.push_back(std::as_bytes(std::span(value)));
  }
  store.put(keys, views);
}

Contents contents_of(const Namespace& ns) {
  Contents contents = contents_but_logs(ns);
  for (const ObjectInfo& object : ns.list()) {
    if (object.needs.empty() && object.kind == KeyedStore::kKind) {
      contents[object.name + '#'];
      for (auto& [key, value] : values_of({ns, object.name}))
        contents[key_label(object.name, key)] = std::move(value);
    }
    if (!object.needs.empty() || object.kind != Log::kKind) continue;
    const Log log(ns, object.name);
    std::uint64_t number = log.first();
    contents[first_label(object.name, number)];
    for (Bytes& record : records_of(log))
      contents[record_label(object.name, number++)] = std::move(record);
  }
  return contents;
}

Contents contents_but_logs(const Namespace& ns) {
  Contents contents;
  for (const ObjectInfo& object : ns.list()) {
    if (!object.needs.empty() || object.kind == Log::kKind || object.kind == KeyedStore::kKind)
      continue;
    if (object.kind == "array") {
      contents[object.name] = bytes_of(ns.array(object.name));
      if (has_unclosed_edit(ns.array(object.name))) contents[object.name + "#unsealed"];
      continue;
    }
    const Group group = ns.group(object.name);
    for (const std::string& member : group.members()) {
      contents[member_label(object.name, member)] = bytes_of(group.array(member));
    }
    for (const auto& [key, value] : group.attributes()) {
      contents[std::string(object.name).append("#").append(key)] =
          Bytes(value.begin(), value.end());
    }
  }
  return contents;
}

Contents everything_in(const Namespace& ns) {
  Contents contents = contents_of(ns);
  for (const SnapshotInfo& snapshot : ns.snapshots()) {
    contents[snapshot_label(snapshot.name, "")];
    for (auto& [name, bytes] :
         contents_of(Namespace::open_snapshot(store_of(ns)->name(), snapshot.name))) {
      contents[snapshot_label(snapshot.name, name)] = std::move(bytes);
    }
  }
  return contents;
}

CrashLab::CrashLab(Hardware hardware, std::string_view stored) {
  medium_.create({.size = stored.size(), .force = true});
  medium_.overwrite(0, std::as_bytes(std::span(stored)));
  durable.is_disk = hardware == Hardware::disk;
  durable.image.resize(medium_.raw(Mode::read)->size());
  medium_.raw(Mode::read)->read(0, durable.image);
}

Namespace CrashLab::open_writer() {
  return wrap(Store::open(std::make_unique<PowerLossMedium>(medium_.raw(), durable), Mode::write));
}

void CrashLab::damage(std::uint64_t offset) {
  medium_.flip(offset);
  durable.image.at(offset) ^= std::byte{0xFF};
}

void CrashLab::watch(int crash_recovery_one_in) {
  crash_recovery_one_in_ = crash_recovery_one_in;
  durable.at_sync = [this](const Image& live) { crash_everywhere(durable.image, live, false); };
}

void CrashLab::crash_everywhere(const Image& before, const Image& live, bool in_recovery) {
  if (!loss_.empty()) return;
  const bool goes_deeper = !in_recovery && crash_recovery_one_in_ > 0;
  for_each_crash_image(before, live, random_, [&](const Image& image) {
    examine(image);
    if (goes_deeper && random_() % crash_recovery_one_in_ == 0) crash_recovery(image, image);
  });
  if (goes_deeper) crash_recovery(before, live);
  // While other bytes change, both durable superblocks must allow that, since one may be damaged.
  if (in_recovery || before.size() != live.size() ||
      std::equal(before.begin() + kHeaderBytes, before.end(), live.begin() + kHeaderBytes)) {
    return;
  }
  Image body = live;
  std::copy_n(before.begin(), kHeaderBytes, body.begin());
  for_each_crash_image(before, body, random_, [&, left = 6](Image image) mutable {
    if (left-- <= 0) return;
    image[50] ^= std::byte{1};
    examine(image);
  });
}

void CrashLab::crash_recovery(const Image& before, const Image& live) {
  DurableState second{.image = before, .is_disk = durable.is_disk};
  second.at_sync = [&](const Image& now) { crash_everywhere(second.image, now, true); };
  try {
    auto medium = open_medium(folder_.write("recovering.pm", as_text(live)), Mode::write);
    Namespace ns = wrap(
        Store::open(std::make_unique<PowerLossMedium>(std::move(medium), second), Mode::write));
    // A judge looks at bytes alone; the two states tell whether an array is sealed.
    if (judge) seal_all(ns);
  } catch (const Error& error) {
    if (loss_.empty()) loss_ = error.what();
  }
  examine(second.image);
}

void CrashLab::examine(const Image& image, bool superblock_may_be_torn) {
  if (!loss_.empty()) return;
  ++images_;
  try {
    loss_ = fault_of(image, superblock_may_be_torn);
  } catch (const Error& error) {
    loss_ = error.what();
  }
}

std::string CrashLab::fault_of(const Image& image, bool superblock_may_be_torn) const {
  const std::string path = folder_.write("crashed.pm", as_text(image));
  Contents read;
  {
    const Namespace reader = Namespace::open(path);
    for (const std::string& problem : reader.check().problems) {
      if (has_mendable_damage && problem.find("can be rebuilt") != problem.npos) continue;
      if (!superblock_may_be_torn || !problem.starts_with("superblock")) return problem;
    }
    if (required_generation_ && reader.info().generation != required_generation_)
      return "a commit was undone";
    if (extents_overlap(reader)) return "extents overlap";
    read = everything_in(reader);
  }
  Namespace writer = Namespace::open(path, Mode::write);
  const Contents found = everything_in(writer);
  if (read != found) return "a reader and the next writer disagree";
  if (judge ? !judge(found) : found != acknowledged && found != in_flight) {
    return "it holds neither what was acknowledged nor what was in flight";
  }
  test::put(writer, "after", Bytes(5000, 1));
  erase(writer, "after");
  seal_all(writer);
  if (everything_in(writer) != without_marks(found)) return "the next commits changed it";
  const CheckReport report = writer.check({.repair = has_mendable_damage});
  if (!report.unverified.empty()) return "an array stays unverified";
  return report.ok() ? "" : report.problems.front();
}

void CrashLab::acknowledge(const std::function<void()>& change) {
  change();
  judge = nullptr;
  acknowledged = in_flight;
  if (!durable.at_sync) return;
  required_generation_ = read_stored_state(*medium_.raw(Mode::read)).superblock.generation;
  examine(durable.image, false);
  // One damaged superblock must not undo what was acknowledged.
  for (const std::uint64_t offset : kSuperblockOffsets) {
    Image damaged = durable.image;
    damaged[offset + 50] ^= std::byte{1};
    examine(damaged);
  }
  required_generation_.reset();
}

void CrashLab::acknowledge_stores(const std::string& name, const std::function<void()>& change) {
  judge = [this, name](const Contents& found) {
    return has_any_mix_of_stores(found, name, acknowledged, in_flight);
  };
  acknowledge(change);
}

void CrashLab::put(Namespace& ns, const std::string& name, const Bytes& bytes) {
  in_flight[name] = bytes;
  in_flight.erase(name + "#unsealed");
  acknowledge([&] { test::put(ns, name, bytes); });
}

StalledMedium::StalledMedium(CrashLab& lab, Namespace& ns) : lab_(lab), ns_(ns) {
  lab.durable.at_sync = [this](const Image&) {
    met_ = true;
    sleep_until([&] { return over_.load(); });
  };
}

StalledMedium::~StalledMedium() {
  Handles::take_state(ns_);
  over_ = true;
  sleep_until([&] { return lab_.durable.open_media == 0; });
}

void StalledMedium::wait_until_met() const {
  sleep_until([&] { return met_.load(); });
}

bool table_recovers(const Bytes& stored, std::span<const std::uint8_t> acknowledged) {
  std::vector<hash_table::Slot> slots(stored.size() / sizeof(hash_table::Slot));
  std::memcpy(slots.data(), stored.data(), stored.size());
  std::vector<hash_table::Word> claims(slots.size());
  const hash_table::Table<StoredSlots> table{{slots}, claims.data()};
  std::size_t keys = 0;
  for (std::size_t at = 0; at < slots.size(); ++at) keys += table.recover(at) ? 1 : 0;
  for (hash_table::Word key = 1; key <= acknowledged.size(); ++key) {
    const bool required = __atomic_load_n(&acknowledged[key - 1], __ATOMIC_ACQUIRE) != 0;
    hash_table::Word value = 0;
    if (table.find(key, value) ? value != key * kValuePerKey : required) return false;
    keys += table.insert(key, key * kValuePerKey) == hash_table::Insert::durable ? 1 : 0;
  }
  return keys == acknowledged.size();
}

}  // namespace pmgpu::test
