#include "store/space/slide.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

class Slider {
 public:
  Slider(const Writer& writer, const ArrayKey& key, IfStuck if_stuck)
      : writer_(writer),
        key_(key),
        if_stuck_(if_stuck),
        array_(writer.store()->catalog()->at(key)) {}

  void announce(Reservation gap) {
    array_.slide = {.distance = gap->bytes};
    array_.reservations.push_back(std::move(gap));
    publish();
  }

  /// Nothing has moved yet.
  void cancel() {
    array_.slide = {};
    array_.reservations.pop_back();  // the gap's
    publish();
  }

  void finish(const CountBytes& count) {
    const Extent from = place();
    const std::uint64_t distance = array_.slide.distance;
    medium().reserve({from.offset - distance, from.bytes});
    while (array_.slide) {
      const Extent step = from.overlap({from.offset + array_.slide.moved, distance});
      copy_down(step, distance);
      // No checksum would tell of those zeros.
      if (lost_unsealed_) array_.in_place.log = LogState::lost;
      array_.slide.moved += step.bytes;
      if (step.end() == from.end()) {
        array_.slide = {};
        array_.lay_out_at(from.offset - distance);
      }
      publish();
      if (array_.slide) count(step.bytes);
    }
    writer_.free_behind(array_);
  }

  [[nodiscard]] Extent place() const { return array_.place(); }
  [[nodiscard]] bool has_begun() const { return !array_.slide || array_.slide.moved > 0; }
  [[nodiscard]] std::uint64_t lost_bytes() const { return lost_bytes_; }

 private:
  [[nodiscard]] Medium& medium() const { return writer_.store()->medium_of(array_); }
  void publish() const { writer_.commit({.arrays = {{key_, array_}}}); }

  void copy_down(Extent step, std::uint64_t distance) {
    parallel_for(step.bytes, 4_MiB, [&](std::uint64_t begin, std::uint64_t end) {
      const auto buffer = Mapping::scratch(end - begin);
      const IoPiece piece{step.offset + begin, buffer->bytes().first(end - begin)};
      read(piece);
      medium().write_bulk(std::array{IoPiece{piece.offset - distance, piece.memory}});
    });
  }

  void read(const IoPiece& piece) {
    try {
      medium().read_bulk({&piece, 1});
    } catch (const IoError&) {
      if (if_stuck_ == IfStuck::leave_pending) throw;
      for (const IoPiece& block : split_pieces({&piece, 1}, kBlockBytes)) {
        if (try_read(medium(), block.offset, block.memory)) continue;
        std::fill(block.memory.begin(), block.memory.end(), std::byte{});
        lost_bytes_ += kBlockBytes;
        if (array_.on_medium(array_.in_place.unsealed).contains({block.offset, kBlockBytes})) {
          lost_unsealed_ = true;
        }
      }
    }
  }

  const Writer& writer_;
  const ArrayKey& key_;
  const IfStuck if_stuck_;
  ArrayRecord array_;
  std::atomic<std::uint64_t> lost_bytes_{0};
  std::atomic<bool> lost_unsealed_{false};
};

}  // namespace

bool slide_array(const Writer& writer, const ArrayKey& key, Reservation gap,
                 const CountBytes& count) {
  const Store& store = *writer.store();
  Slider slider(writer, key, IfStuck::leave_pending);
  slider.announce(std::move(gap));
  // A reader that opened before that commit has its pin by now, and a later one will not read.
  if (writer.is_read(key, device_of(slider.place().offset))) {
    slider.cancel();
    return false;
  }
  try {
    slider.finish(count);
  } catch (const Error&) {
    if (!slider.has_begun() && !store.has_failed()) slider.cancel();
    throw;
  }
  return true;
}

std::optional<std::string> finish_slides(const Writer& writer, IfStuck if_stuck) {
  const Store& store = *writer.store();
  std::optional<std::string> warning;
  if (store.catalog()->slides().empty()) return warning;
  for (const ArrayKey& key : store.catalog()->keys()) {
    if (!store.catalog()->at(key).slide) continue;
    const std::string label = quote(member_label(key.object, key.member));
    Slider slider(writer, key, if_stuck);
    try {
      // Before the first step, its writer may not have looked for readers.
      slider.has_begun() ? slider.finish([](std::uint64_t) {}) : slider.cancel();
    } catch (const Error& error) {
      store.require_sound();
      warning =
          fmt::format("array {} in {} is half moved, and waits for `pmgpu check --repair`: {}",
                      label, quote(store.name()), error.what());
    }
    if (slider.lost_bytes() > 0) {
      warning =
          fmt::format("{} of array {} could not be read to finish its move, and are now zeros",
                      format_size(slider.lost_bytes()), label);
    }
  }
  return warning;
}

}  // namespace pmgpu::detail
