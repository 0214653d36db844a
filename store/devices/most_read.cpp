#include "store/devices/most_read.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/placer.hpp"

namespace pmgpu::detail {
namespace {

struct Candidate {
  std::string name;
  /// How many times its size has been read.
  double reads = 0;
  /// On the fastest device, it has the one and lacks the other.
  std::uint64_t has_bytes = 0;
  std::uint64_t lacks_bytes = 0;
};

Candidate weigh(const std::string& name, const ObjectRecord& object,
                const ReadCounts::Counts& counts, unsigned device) {
  Candidate candidate{name};
  std::uint64_t read = 0;
  std::uint64_t size = 0;
  for (const auto& [member, array] : object.arrays) {
    const auto count = counts.find(ReadCounts::key_of(member_label(name, member)));
    if (count != counts.end()) read += count->second;
    size += array.bytes;
    (array.devices().has(device) ? candidate.has_bytes : candidate.lacks_bytes) +=
        array.stored_bytes();
  }
  candidate.reads = static_cast<double>(read) / static_cast<double>(std::max(size, kBlockBytes));
  return candidate;
}

class MostRead {
 public:
  MostRead(const Writer& writer, const Progress& progress, PlaceReport& report)
      : writer_(writer),
        store_(*writer.store()),
        report_(report),
        placer_(writer, progress, report),
        device_(store_.devices().fastest(store_.devices().present())) {
    const ReadCounts::Counts counts = store_.read_counts().take();
    if (counts.empty()) {
      report.warnings.push_back(
          fmt::format("no reads of {} have been counted; that begins once it has two devices",
                      quote(store_.name())));
    }
    for (const auto& [name, object] : store_.catalog()->objects()) {
      const Candidate candidate = weigh(name, *object, counts, device_);
      if (candidate.reads > 0 && candidate.lacks_bytes > 0) {
        wanting_.push_back(candidate);
      } else if ((object->devices.automatic - object->devices.named).has(device_)) {
        yielding_.push_back(candidate);
      }
    }
    std::ranges::stable_sort(wanting_, std::greater(), &Candidate::reads);
    std::ranges::stable_sort(yielding_, std::greater(), &Candidate::reads);
  }

  void run() {
    for (const Candidate& candidate : wanting_) {
      while (!try_to_plan(candidate) && make_room_for(candidate)) {
      }
    }
    placer_.commit();
  }

 private:
  [[nodiscard]] CopyWish keeping_all(DeviceChoice choice) const {
    return {.extra = choice.all() & store_.devices().volatiles()};
  }

  /// False if there is no room.
  bool try_to_plan(const Candidate& candidate) {
    DeviceChoice choice = store_.catalog()->object(candidate.name)->devices;
    choice.automatic |= DeviceMask::of(device_) - choice.named;
    CopyWish wish = keeping_all(choice);
    wish.extra |= wish.strict = DeviceMask::of(device_);
    try {
      placer_.plan(candidate.name, choice, wish);
    } catch (const Error& error) {
      store_.require_sound();
      if (error.code() == Errc::no_space) return false;
      report_.skipped.push_back({candidate.name, error.code(), error.what()});
    }
    return true;
  }

  /// Takes back the copies that are read least; false if even all that are read less would not do.
  bool make_room_for(const Candidate& candidate) {
    std::uint64_t room = writer_.free_bytes(device_);
    std::size_t staying = yielding_.size();
    while (staying > 0 && yielding_[staying - 1].reads < candidate.reads &&
           (room < candidate.lacks_bytes || staying == yielding_.size())) {
      room += yielding_[--staying].has_bytes;
    }
    if (room < candidate.lacks_bytes || staying == yielding_.size()) return false;
    for (; yielding_.size() > staying; yielding_.pop_back()) take_back(yielding_.back().name);
    placer_.commit();
    return true;
  }

  void take_back(const std::string& name) {
    DeviceChoice choice = store_.catalog()->object(name)->devices;
    choice.automatic -= DeviceMask::of(device_);
    CopyWish wish = keeping_all(choice);
    wish.barred = DeviceMask::of(device_);
    try {
      placer_.plan(name, choice, wish);
    } catch (const Error& error) {
      store_.require_sound();
      report_.skipped.push_back({name, error.code(), error.what()});
    }
  }

  const Writer& writer_;
  Store& store_;
  PlaceReport& report_;
  Placer placer_;
  const unsigned device_;
  // The most read first.
  std::vector<Candidate> wanting_;
  std::vector<Candidate> yielding_;
};

}  // namespace

void copy_most_read(const Writer& writer, const Progress& progress, PlaceReport& report) {
  MostRead(writer, progress, report).run();
}

}  // namespace pmgpu::detail
