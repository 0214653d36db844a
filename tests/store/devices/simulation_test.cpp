// Seeded histories of a namespace whose devices come and go, against a model.

#include <fmt/format.h>

#include <fstream>

#include "store/media.hpp"
#include "store/space/resizing.hpp"
#include "support/store/device_lab.hpp"
#include "support/store/model.hpp"

namespace pmgpu::test {
namespace {

class DeviceSimulation {
 public:
  DeviceSimulation(std::uint64_t seed, int crashes) : crashes_(crashes), draw_(seed) {
    lab_.watch(crashes);
  }
  DeviceSimulation(const DeviceSimulation&) = delete;
  DeviceSimulation& operator=(const DeviceSimulation&) = delete;
  ~DeviceSimulation() { draw_.close_logs(); }

  /// What went wrong; empty if nothing did.
  std::string run(int steps) {
    for (int step = 0; step < steps; ++step) {
      try {
        take_step();
        check_readers();
      } catch (const std::exception& error) {
        return fmt::format("step {}, {}: {}", step, doing_, error.what());
      }
      if (!lab_.loss().empty()) return fmt::format("step {}, {}: {}", step, doing_, lab_.loss());
    }
    return "";
  }

  [[nodiscard]] int images() const { return lab_.images(); }

 private:
  /// It shows a commit that no later one changes.
  struct FixedArray {
    Array array;
    Bytes bytes;
  };

  static void require(bool condition, const char* otherwise) {
    if (!condition) throw std::logic_error(otherwise);
  }

  void take_step() {
    const std::uint64_t kind = draw_.below(30);
    if (kind < 3 || (lab_.entries.size() == 1 && kind < 15)) return attach();
    if (kind == 3) return detach();
    if (kind < 10) return place();
    if (kind == 10) return reboot();
    if (kind == 11) return go_on_without_a_device();
    if (kind == 12) return put_an_old_image_back();
    if (kind == 13) return keep("compact", [](Namespace& ns) { compact_store(store_of(ns), {}); });
    if (kind < 16) return open_readers();
    kind == 16 ? change_with_a_failed_sync() : change();
  }

  template <class Set>
  std::string any_of(const Set& names) {
    return *std::next(names.begin(), static_cast<long>(draw_.below(names.size())));
  }

  Change draw_change() {
    const std::uint64_t kind = draw_.below(30);
    doing_ = fmt::format("change {}", kind);
    if (kind >= 26) return draw_.keyed_change(model_);
    if (kind >= 20) return draw_.log_change(model_);
    // A restore brings back the copies that an array had then.
    if (kind < 4) lab_.may_lack_copies = true;
    if (kind < 4) return draw_.snapshot_change(model_);
    if (kind < 6) return draw_.checkpoint_save(model_);
    if (kind > 10 || model_.plain_arrays() == 0) return draw_.transaction(model_);
    return kind < 8 ? draw_.batch(model_) : draw_.edit(model_);
  }

  /// False if it was refused for want of room or of a device.
  bool apply(const Change& change) {
    lab_.in_flight = change.next.contents();
    lab_.edited = change.edited;
    try {
      lab_.acknowledge([&] { change.make(ns_); });
      model_ = change.next;
      return true;
    } catch (const Error& error) {
      const bool is_for_a_device = error.code() == Errc::device_missing && !away_.empty();
      if (error.code() != Errc::no_space && !is_for_a_device) throw;
      lab_.in_flight = lab_.acknowledged;
      lab_.edited.clear();
      return false;
    }
  }

  /// Once all devices are there.
  void require_model() {
    require(everything_in(ns_) == lab_.acknowledged, "the writer differs");
    lab_.may_lack_copies = false;
    for (const std::string& problem : ns_.check().problems) {
      if (!problem.ends_with("makes the rest")) throw std::logic_error(problem);
      lab_.may_lack_copies = true;
    }
  }

  void change() {
    apply(draw_change());
    require_model();
  }

  void keep(const std::string& what, const std::function<void(Namespace&)>& work) {
    doing_ = what;
    apply({work, model_});
    require_model();
  }

  void change_with_a_failed_sync() {
    const Change change = draw_change();
    lab_.in_flight = change.next.contents();
    if (!change.edited.empty() || lab_.in_flight == lab_.acknowledged) {
      lab_.in_flight = lab_.acknowledged;
      return;
    }
    lab_.watch(0);
    lab_.state_of(any_of(lab_.entries)).at_sync = [left = draw_.below(7)](const Image&) mutable {
      if (left-- == 0) throw Error(Errc::io, "stopped");
    };
    try {
      change.make(ns_);
    } catch (const Error& error) {
      if (error.code() != Errc::io && error.code() != Errc::no_space) throw;
    }
    lab_.watch(crashes_);
    restart_writer();
    if (everything_in(ns_) == lab_.in_flight) model_ = change.next;
    lab_.acknowledged = lab_.in_flight = model_.contents();
    require_model();
  }

  void close_writer() {
    draw_.close_logs();
    static_cast<void>(Namespace(std::move(ns_)));
  }
  void restart_writer() {
    close_writer();
    ns_ = lab_.open_writer(any_of(lab_.entries));
  }

  void attach() {
    const std::string device = any_of(std::array{"disk0", "disk1", "pmem0", "pmem1", "cache"});
    if (lab_.entries.contains(device) || (device == "cache" && has_cache_)) return change();
    restart_writer();  // its numbers would run out
    const std::uint64_t size = draw_.below(2) == 0 ? 0 : 256_KiB + (draw_.below(4) * 64_KiB);
    keep("attach " + device, [&](Namespace& ns) {
      ns.attach(lab_.path(device), {size});
      device == "cache" ? void(has_cache_ = true) : void(lab_.entries.insert(device));
    });
  }

  void detach() {
    const std::string device = has_cache_ && draw_.below(3) == 0 ? "cache" : any_of(lab_.entries);
    if (lab_.entries == std::set{device}) return;
    fixed_.clear();
    lab_.entries.erase(device);
    restart_writer();
    keep("detach " + device, [&](Namespace& ns) { ns.detach(lab_.path(device)); });
    if (device == "cache") return void(has_cache_ = false);
    fs::exists(lab_.path(device)) ? void(lab_.entries.insert(device)) : lab_.forget(device);
  }

  void place() {
    const std::vector<ObjectInfo> objects = ns_.list();
    if (objects.empty() || draw_.below(8) == 0)
      return keep("place --auto", [](Namespace& ns) { ns.place({.automatic = true}); });
    PlaceOptions options{{objects[draw_.below(objects.size())].name}};
    for (std::uint64_t left = 1 + draw_.below(3); left > 0; --left)
      options.on.push_back(lab_.path(any_of(lab_.entries)));
    if (has_cache_ && draw_.below(2) == 0) options.on.push_back(lab_.path("cache"));
    keep("place", [&](Namespace& ns) { ns.place(options); });
  }

  void reboot() {
    fixed_.clear();
    close_writer();
    fs::remove(lab_.path("cache"));
    doing_ = "reboot";
    restart_writer();
    require_model();
  }

  void go_on_without_a_device() {
    if (lab_.entries.size() < 2 || !all_have_the_catalog(ns_)) return;
    close_writer();
    away_ = any_of(lab_.entries);
    lab_.entries.erase(away_);
    lab_.take_away(away_);
    lab_.may_lack_copies = true;
    restart_writer();
    for (std::uint64_t left = draw_.below(5); left > 0; --left) {
      apply(draw_change());
      for (const auto& [name, bytes] : contents_of(ns_))
        require(lab_.acknowledged.at(name) == bytes, "the rest differs");
    }
    close_writer();
    doing_ = "bring back " + away_;
    lab_.bring_back(away_);
    lab_.entries.insert(std::exchange(away_, ""));
    require(everything_in(lab_.open_reader(any_of(lab_.entries))) == lab_.acknowledged,
            "a reader differs");
    restart_writer();
    require_model();
  }

  /// It is renewed if all that it holds has another copy. Otherwise the right image comes back.
  void put_an_old_image_back() {
    if (lab_.entries.size() < 2 || !all_have_the_catalog(ns_)) return;
    fixed_.clear();
    const std::string device = any_of(lab_.entries);
    const Image old = lab_.state_of(device).image;
    for (int commit = 0; commit < 2; ++commit) Writer(*store_of(ns_)).commit({});
    change();
    if (!all_have_the_catalog(ns_)) return;
    close_writer();
    doing_ = "old image of " + device;
    const Image right = lab_.state_of(device).image;
    const auto put_back = [&](const Image& image) {
      std::ofstream(lab_.path(device), std::ios::binary)
          << as_text(lab_.state_of(device).image = image);
    };
    put_back(old);
    lab_.entries.erase(device);
    lab_.watch(0);
    restart_writer();
    const auto is_stale = [](const NamespaceDevice& each) {
      return each.state == DeviceState::stale && !each.is_volatile;
    };
    const bool is_renewed = std::ranges::none_of(ns_.info().devices, is_stale);
    close_writer();
    if (!is_renewed) put_back(right);
    lab_.entries.insert(device);
    lab_.may_lack_copies = true;
    lab_.watch(crashes_);
    restart_writer();
    require_model();
  }

  void open_readers() {
    if (fixed_.size() > 8) fixed_.clear();
    const std::string by = any_of(lab_.entries);
    const bool is_named = !model_.snapshots.empty() && draw_.below(2) == 0;
    const Namespace reader =
        is_named ? Namespace::open_snapshot(lab_.path(by), model_.snapshots.begin()->first)
                 : lab_.open_reader(by);
    for (const auto& [name, array] : is_named ? model_.snapshots.begin()->second : model_.arrays) {
      if (Model::is_plain(name)) {
        fixed_.push_back(
            {is_named ? reader.array(name) : passing(reader.array(name)), array.bytes});
      }
    }
  }

  void check_readers() {
    for (const auto& [array, bytes] : fixed_) {
      require(draw_.below(3) != 0 || array.to_vector<std::uint8_t>() == bytes,
              "a snapshot differs");
    }
  }

  int crashes_;
  Draw draw_;
  DeviceLab lab_;
  Namespace ns_ = lab_.open_writer();
  Model model_;
  bool has_cache_ = false;
  std::string away_;
  std::string doing_;
  std::vector<FixedArray> fixed_;
};

class DeviceSimulationTest : public testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seed, DeviceSimulationTest, seeds(), testing::PrintToStringParamName());

TEST_P(DeviceSimulationTest, NothingThatWasAcknowledgedIsLost) {
  DeviceSimulation simulation(GetParam(), 3);
  EXPECT_EQ(simulation.run(60), "");
  RecordProperty("images", simulation.images());
}

TEST_P(DeviceSimulationTest, ALongHistoryMatchesTheModel) {
  DeviceSimulation simulation(GetParam(), 0);
  EXPECT_EQ(simulation.run(600), "");
}

}  // namespace
}  // namespace pmgpu::test
