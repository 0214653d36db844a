#include "support/store/device_lab.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "base/threads/parallel.hpp"
#include "store/media.hpp"

namespace pmgpu::test {
namespace {

bool is_durable(const std::string& device) {
  return device.starts_with("disk") || device.starts_with("pmem");
}

void require(bool condition, const std::string& otherwise) {
  if (!condition) throw std::logic_error(otherwise);
}

/// Any part of what is not durable yet may be.
Image torn(const Image& durable, const Image& live, std::mt19937& random) {
  const auto how = random() % 5;
  if (how < 2) return how == 0 ? durable : live;
  Image image = durable;
  image.resize(live.size());
  const std::size_t unit = how == 2 ? 64 : kBlockBytes;
  for (std::size_t at = 0; at < live.size(); at += unit) {
    if (std::memcmp(&image[at], &live[at], unit) != 0 && random() % 2 == 0)
      std::memcpy(&image[at], &live[at], unit);
  }
  return image;
}

void require_sound(const Namespace& ns, bool may_lack_copies) {
  for (const std::string& problem : ns.check().problems) {
    require(problem.starts_with("superblock") ||
                (may_lack_copies && problem.ends_with("makes the rest")),
            problem);
  }
}

}  // namespace

bool all_have_the_catalog(const Namespace& ns) {
  return std::ranges::none_of(store_of(ns)->commit_state().seen().sizes,
                              &DeviceSizes::lacks_objects);
}

// The devices' paths lead through a link, so that crash images can take their places.
DeviceLab::DeviceLab() : threads_(thread_count()) {
  set_thread_count(1);  // so that one sync at a time looks at all devices
  fs::create_directory(folder_ / "live");
  fs::create_directory_symlink("live", folder_ / "at");
  Namespace::create(path("disk0"));
  state_of("disk0").image = live_images().at("disk0");
}

DeviceLab::~DeviceLab() { set_thread_count(threads_); }

DurableState& DeviceLab::state_of(const std::string& device) {
  const auto [state, is_new] = states_.try_emplace(device);
  if (is_new) {
    state->second.is_disk = device.starts_with("disk");
    state->second.durability =
        device.starts_with("disk") ? Durability::sync : Durability::cache_flush;
    watch(share_);
  }
  return state->second;
}

Namespace DeviceLab::open_writer(const std::string& by) {
  const auto open = [this](const fs::path& place, Mode mode) -> std::unique_ptr<Medium> {
    auto medium = open_medium(place, mode);
    if (mode == Mode::read || !is_durable(place.filename())) return medium;
    return std::make_unique<PowerLossMedium>(std::move(medium), state_of(place.filename()));
  };
  return wrap(open_store(path(by.empty() ? *entries.begin() : by), Mode::write, {.open = open}));
}

Namespace DeviceLab::open_reader(const std::string& by) const {
  return Namespace::open(path(by.empty() ? *entries.begin() : by));
}

void DeviceLab::take_away(const std::string& device) { fs::rename(path(device), folder_ / device); }
void DeviceLab::bring_back(const std::string& device) {
  fs::rename(folder_ / device, path(device));
}

void DeviceLab::watch(int share) {
  share_ = share;
  for (auto& [device, state] : states_) {
    state.at_sync = nullptr;
    if (share > 0) state.at_sync = [this](const Image&) { crash_everywhere(); };
  }
}

DeviceLab::Images DeviceLab::live_images() const {
  Images images;
  const auto add = [&](const fs::path& file) {
    const std::string bytes = read_file(file);
    Image& image = images[file.filename()] = Image(bytes.size());
    std::ranges::copy(std::as_bytes(std::span(bytes)), image.begin());
  };
  for (const auto& file : fs::directory_iterator(folder_ / "live")) add(file);
  for (const auto& [device, state] : states_) {
    if (fs::exists(folder_ / device)) add(folder_ / device);
  }
  return images;
}

void DeviceLab::crash_everywhere() {
  const Images live = live_images();
  for (int crash = 0; crash < share_ && loss_.empty(); ++crash) {
    // One in eight only kills the process.
    Images images = live;
    if (random_() % 8 != 0) {
      std::erase_if(images, [](const auto& image) { return !is_durable(image.first); });
      for (auto& [device, image] : images) image = torn(states_.at(device).image, image, random_);
    }
    examine(images, random_() % 3 == 0);
  }
}

void DeviceLab::acknowledge(const std::function<void()>& change) {
  change();
  edited.clear();
  acknowledged = in_flight;
  if (share_ == 0 || !loss_.empty()) return;
  Images images = live_images();
  std::erase_if(images, [](const auto& image) { return !is_durable(image.first); });
  for (auto& [device, image] : images) image = states_.at(device).image;
  for (const bool loses_a_device : {false, true}) examine(images, loses_a_device);
}

void DeviceLab::examine(const Images& images, bool loses_a_device) {
  const auto lead_to = [&](const char* folder) {
    fs::remove(folder_ / "at");
    fs::create_directory_symlink(folder, folder_ / "at");
  };
  fs::remove_all(folder_ / "crashed");
  fs::create_directory(folder_ / "crashed");
  for (const auto& [device, image] : images)
    folder_.write(fs::path("crashed") / device, as_text(image));
  lead_to("crashed");
  ++images_;
  try {
    loses_a_device&& entries.size() > 1 && !may_lack_copies ? recover_without(any_entry())
                                                            : recover_whole();
  } catch (const std::exception& error) {
    if (loss_.empty()) loss_ = error.what();
  }
  lead_to("live");
}

std::string DeviceLab::any_entry(const std::string& but) {
  std::vector<std::string> all;
  std::ranges::remove_copy(entries, std::back_inserter(all), but);
  return all[random_() % all.size()];
}

void DeviceLab::require_allowed(const Contents& found) const {
  require(edited.empty() ? found == acknowledged || found == in_flight
                         : has_any_mix_of_stores(found, edited, acknowledged, in_flight),
          "it holds neither what was acknowledged nor what was in flight");
}

void DeviceLab::recover_whole() {
  Contents read;
  {
    const Namespace reader = Namespace::open(path(any_entry()));
    require_sound(reader, may_lack_copies);
    read = everything_in(reader);
  }
  Namespace writer = Namespace::open(path(any_entry()), Mode::write);
  require(everything_in(writer) == read, "a reader and the next writer disagree");
  require_allowed(read);
  put(writer, "after", Bytes(5000, 1));
  erase(writer, "after");
  seal_all(writer);
  static_cast<void>(writer.place());
  require(everything_in(writer) == without_marks(read), "the next commits changed it");
  require_sound(writer, true);
}

void DeviceLab::recover_without(const std::string& lost) {
  if (!all_have_the_catalog(open_reader())) return recover_whole();
  const fs::path aside = folder_ / "crashed/.aside";
  fs::rename(path(lost), aside);
  Contents without;
  {
    const Namespace reader = Namespace::open(path(any_entry(lost)));
    const DeviceSet& devices = store_of(reader)->devices();
    for (const auto& [name, object] : store_of(reader)->catalog()->objects()) {
      require((object->devices.named - devices.volatiles()).count() < 2 ||
                  reader.describe(name).needs.empty(),
              "a mirror needs both its devices");
    }
    try {
      without = contents_of(reader);
    } catch (const Error& error) {
      // A log may have overflowed to the lost device.
      if (error.code() != Errc::device_missing || !store_of(reader)->catalog()->redo_log) throw;
    }
  }
  {
    Namespace writer = Namespace::open(path(any_entry(lost)), Mode::write);
    put(writer, "after", Bytes(100, 1));
    erase(writer, "after");
  }
  fs::rename(aside, path(lost));
  const Contents found = everything_in(Namespace::open(path(any_entry())));
  require_allowed(found);
  for (const auto& [name, bytes] : without_marks(without)) {
    require(name == edited || found.at(name) == bytes,
            fmt::format("{} differs once {} is back", name, lost));
  }
  const Namespace writer = Namespace::open(path(any_entry()), Mode::write);
  require(without_marks(everything_in(writer)) == without_marks(found),
          "a device that came back changed it");
  require_sound(writer, true);
}

}  // namespace pmgpu::test
