#include "support/store/model.hpp"

#include <algorithm>

#include "store/handles.hpp"
#include "store/in_place/batch.hpp"
#include "store/keyed/open_keyed_store.hpp"
#include "store/logs/open_log.hpp"
#include "support/access/host_kernels.hpp"

namespace pmgpu::test {
namespace {

/// A restore may have brought another back.
template <class Handle>
Handle& current(std::optional<Handle>& kept, const Namespace& ns, std::string_view name) {
  const LogKey key = LogKey::look_up("", *store_of(ns)->catalog(), name, Handle::kKind);
  return kept && Handles::state(*kept)->key.id == key.id ? *kept : kept.emplace(ns, name);
}

}  // namespace

Contents Model::contents() const {
  Contents all;
  for (const auto& [name, array] : arrays) all[name] = array.bytes;
  for (const auto& [snapshot, shown] : snapshots) {
    all[snapshot_label(snapshot, "")];
    for (const auto& [name, array] : shown) all[snapshot_label(snapshot, name)] = array.bytes;
  }
  return all;
}

std::uint64_t Model::plain_arrays() const {
  return std::ranges::count_if(arrays, [](const auto& entry) { return is_plain(entry.first); });
}

std::string Draw::name_in(const Model& model) {
  return std::next(model.arrays.begin(), static_cast<long>(below(model.plain_arrays())))->first;
}

Bytes Draw::any_bytes() {
  constexpr std::array<std::uint64_t, 6> kLongest{300, 300, 2000, 5000, 5000, 30'000};
  const std::uint64_t length = below(10) == 0 ? kBlockBytes : 1 + below(kLongest[below(6)]);
  return random_bytes(length, random_());
}

std::pair<std::uint64_t, Bytes> Draw::overwrite(Bytes& bytes, std::uint64_t length) {
  const std::uint64_t first = below(length);
  const std::uint64_t most = std::min<std::uint64_t>(length - first, below(2) == 0 ? 100 : 9000);
  const std::uint64_t count = 1 + below(most);
  const Bytes values = random_bytes(count, random_());
  std::ranges::copy(values, &bytes[first]);
  return {first, values};
}

Draw::Part Draw::change_within(const std::string& name, std::uint64_t committed_length,
                               Bytes& bytes) {
  if (below(2) == 0 || bytes.size() > 60'000) {
    return [name, write = overwrite(bytes, committed_length)](Transaction& tx) {
      tx.write<std::uint8_t>(name, write.first, write.second);
    };
  }
  const Bytes rows = any_bytes();
  bytes.insert(bytes.end(), rows.begin(), rows.end());
  return [=](Transaction& tx) { tx.append(name, rows.size()).write<std::uint8_t>(0, rows); };
}

Draw::Part Draw::put(const std::string& name, Model& next) {
  const Bytes bytes = any_bytes();
  // Long ones fill the log's blocks, and make it begin anew.
  const Attributes attributes{{"text", std::string(below(below(3) == 0 ? 5000 : 50), 'a')}};
  next.arrays[name] = {++arrays_made_, bytes};
  const std::uint64_t first = below(4) == 0 ? below(bytes.size()) : bytes.size();
  return [=](Transaction& tx) {
    const std::span all(bytes);
    tx.create<std::uint8_t>(name, {first}, attributes).write<std::uint8_t>(0, all.first(first));
    if (first < all.size())
      tx.append(name, all.size() - first).write<std::uint8_t>(0, all.subspan(first));
  };
}

Change Draw::transaction(const Model& model) {
  Model next = model;
  std::map<std::uint64_t, std::uint64_t> lengths;  // of the committed arrays
  for (const auto& [name, array] : model.arrays) lengths[array.identity] = array.bytes.size();
  std::vector<Part> parts;
  for (std::uint64_t left = 1 + below(3); left > 0; --left) {
    const std::string name = any_name();
    const std::string other = any_name();
    const auto found = next.arrays.find(name);
    const bool is_there = found != next.arrays.end();
    if (is_there && lengths.contains(found->second.identity) && below(3) != 0) {
      parts.push_back(change_within(name, lengths[found->second.identity], found->second.bytes));
    } else if (is_there && !next.arrays.contains(other) && below(2) == 0) {
      parts.emplace_back([=](Transaction& tx) { tx.rename(name, other); });
      next.arrays[other] = next.arrays.extract(found).mapped();
    } else {
      if (is_there) parts.emplace_back([=](Transaction& tx) { tx.remove(name); });
      next.arrays.erase(name);
      if (below(4) != 0) parts.push_back(put(name, next));
    }
  }
  const auto make = [parts](Namespace& ns) {
    Transaction tx = ns.begin();
    for (const Part& part : parts) part(tx);
    tx.commit();
  };
  return {make, next};
}

Change Draw::edit(const Model& model) {
  Change change{.next = model, .edited = name_in(model)};
  Bytes& bytes = change.next.arrays[change.edited].bytes;
  change.make = [name = change.edited, write = overwrite(bytes, bytes.size())](Namespace& ns) {
    Edit edit = ns.edit(name, {.first = write.first, .count = write.second.size()});
    edit.write<std::uint8_t>(0, write.second);
    edit.close();
  };
  return change;
}

Change Draw::batch(const Model& model) {
  Model next = model;
  const std::string name = name_in(model);
  Bytes& bytes = next.arrays[name].bytes;
  std::vector<std::uint64_t> indices(1 + below(12));
  for (std::uint64_t& index : indices) index = below(bytes.size());
  std::ranges::sort(indices);
  const Bytes values = random_bytes(indices.size(), random_());
  for (std::size_t i = 0; i < indices.size(); ++i) bytes[indices[i]] = values[i];
  const auto make = [=](Namespace& ns) {
    const std::array patches{ArrayPatches{
        name, record_of(ns.array(name)).id, {1, indices, std::as_bytes(std::span(values)).data()}}};
    commit_batch(pass_gate(*store_of(ns), patches), patches);
  };
  return {make, next};
}

Change Draw::checkpoint_save(const Model& model) {
  Model next = model;
  const std::uint64_t step = ++arrays_made_;
  const std::string digits = std::to_string(step);
  const Bytes state = random_bytes(6000, random_());
  next.arrays["saved#step"] = {step, {digits.begin(), digits.end()}};
  next.arrays["saved/state"] = {++arrays_made_, state};
  const auto make = [=](Namespace& ns) {
    Bytes buffer = state;
    HostCheckpoint checkpoint(pretend_gpu(), ns, "saved");
    checkpoint.add("state", buffer);
    checkpoint.save(step);
  };
  return {make, next};
}

Change Draw::snapshot_change(const Model& model) {
  const std::string name{static_cast<char>('x' + below(3))};
  Model next = model;
  if (next.snapshots.emplace(name, model.arrays).second)
    return {[=](Namespace& ns) { ns.snapshot(name); }, next};
  if (below(2) == 0) {
    next.snapshots.erase(name);
    return {[=](Namespace& ns) { ns.remove_snapshot(name); }, next};
  }
  next.arrays = next.snapshots[name];
  return {[=](Namespace& ns) { ns.restore(name); }, next};
}

Change Draw::log_change(const Model& model) {
  Model next = model;
  const std::string mark = "log#first ";
  const auto marked = next.arrays.lower_bound(mark);
  if (marked == next.arrays.end() || !marked->first.starts_with(mark)) {
    next.arrays[first_label("log", 0)];
    return {[](Namespace& ns) { Log::open_or_create(ns, "log"); }, next};
  }
  std::uint64_t first = std::stoull(marked->first.substr(mark.size()));
  std::uint64_t end = first;
  while (next.arrays.contains(record_label("log", end))) ++end;
  if (below(25) == 0) {
    std::erase_if(next.arrays, [](const auto& entry) { return Model::is_of_log(entry.first); });
    return {[](Namespace& ns) { erase(ns, "log"); }, next};
  }
  if (below(8) < end - first && below(3) == 0) {
    next.arrays.erase(marked);
    for (const std::uint64_t cut = end - below(end - first); first < cut; ++first)
      next.arrays.erase(record_label("log", first));
    next.arrays[first_label("log", first)];
    return {[this, first](Namespace& ns) { current(log_, ns, "log").truncate(first); }, next};
  }
  std::vector<Bytes> records(1 + below(3));
  for (Bytes& record : records) {
    if (below(8) != 0) record = any_bytes();
    next.arrays[record_label("log", end++)] = {++arrays_made_, record};
  }
  const auto make = [this, records, closes = below(6) == 0](Namespace& ns) {
    append_to(current(log_, ns, "log"), records);
    if (closes) log_.reset();
  };
  return {make, next};
}

Change Draw::keyed_change(const Model& model) {
  Model next = model;
  if (next.arrays.try_emplace("kv#").second)
    return {[](Namespace& ns) { KeyedStore::open_or_create(ns, "kv", {.capacity = 1_MiB}); }, next};
  if (below(30) == 0) {
    std::erase_if(next.arrays, [](const auto& entry) { return entry.first.starts_with("kv#key"); });
    return {[this](Namespace& ns) { current(keyed_, ns, "kv").clear(); }, next};
  }
  if (const std::string key = any_name(); below(4) == 0) {
    next.arrays.erase(key_label("kv", key));
    return {[this, key](Namespace& ns) { current(keyed_, ns, "kv").erase(key); }, next};
  }
  const KeyedValues values{{any_name(), any_bytes()}, {any_name(), any_bytes()}};
  for (const auto& [key, value] : values)
    next.arrays[key_label("kv", key)] = {++arrays_made_, value};
  return {[this, values](Namespace& ns) { test::put(current(keyed_, ns, "kv"), values); }, next};
}

}  // namespace pmgpu::test
