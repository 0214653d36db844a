#include "bench/cases/catalog_cases.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/random.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "store/handles.hpp"
#include "store/media.hpp"

namespace pmgpu::bench {

using namespace detail;

/// A namespace of arrays of 512 bytes.
class FilledNamespace {
 public:
  FilledNamespace(const std::filesystem::path& folder, std::uint64_t count)
      : space_(folder), count_(count) {
    constexpr std::uint64_t kAtOnce = 10'000;
    for (std::uint64_t first = 0; first < count; first += kAtOnce) {
      Transaction transaction = space_.ns().begin();
      for (std::uint64_t i = first; i < std::min(count, first + kAtOnce); ++i)
        transaction.create<std::uint64_t>(name_of(i), {last_values_.size()});
      transaction.commit();
    }
  }

  /// Durably replaces a random one.
  void put() {
    last_name_ = name_of(random_at(1, ++puts_) % count_);
    std::iota(last_values_.begin(), last_values_.end(), puts_);
    Transaction transaction = space_.ns().begin();
    transaction.remove(last_name_);
    transaction.create<std::uint64_t>(last_name_, {last_values_.size()})
        .write<std::uint64_t>(0, last_values_);
    transaction.commit();
  }

  [[nodiscard]] Namespace open() const { return Namespace::open(space_.path()); }
  void refresh(Namespace& reader) const {
    reader = Handles::wrap<Namespace>(reopen_reader(space_.path(), *store_of(reader)));
  }
  [[nodiscard]] bool is_shown_by(const Namespace& reader) const {
    return store_of(reader)->catalog()->objects().size() == count_ &&
           reader.array(last_name_).to_vector<std::uint64_t>() == last_values_;
  }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] double size_over_data() const {
    return static_cast<double>(std::filesystem::file_size(space_.path())) /
           static_cast<double>(count_ * std::span(last_values_).size_bytes());
  }

 private:
  static std::string name_of(std::uint64_t number) { return fmt::format("object/{}", number); }

  Workspace space_;
  std::uint64_t count_;
  std::uint64_t puts_ = 0;
  std::string last_name_;
  std::vector<std::uint64_t> last_values_ = std::vector<std::uint64_t>(64);
};

namespace {

/// `step` is timed on both, as the mean of `steps`.
Result compare(FilledNamespace& many, FilledNamespace& few, std::uint64_t steps,
               const std::function<void(FilledNamespace&)>& step) {
  const auto repeat = [&](FilledNamespace& objects) {
    for (std::uint64_t i = 0; i < steps; ++i) step(objects);
  };
  const Medians seconds =
      time_alternating([&] { repeat(many); }, [&] { repeat(few); }, {.count = 5, .warm_up = false});
  Result result = duration(seconds, 1e6 / static_cast<double>(steps), "us", "the same with ten");
  result.details["objects"] = many.count();
  return result;
}

}  // namespace

class CatalogRig {
 public:
  CatalogRig(const Settings& settings, const std::string& folder)
      : many(own_folder(folder), settings.quick ? 10'000 : 1'000'000), few(folder, 10) {}

  FilledNamespace many;
  FilledNamespace few;
};

std::shared_ptr<CatalogRig> make_catalog_rig(const Settings& settings) {
  return std::make_shared<CatalogRig>(settings, settings.pmem);
}

namespace {

Result compare_commits(CatalogRig& rig, std::uint64_t steps) {
  Result result =
      compare(rig.many, rig.few, steps, [](FilledNamespace& objects) { objects.put(); });
  result.verified = rig.many.is_shown_by(rig.many.open()) && rig.few.is_shown_by(rig.few.open());
  return result;
}

}  // namespace

// Each round is long enough to have a commit that begins a new log.
Result run_catalog_commit(CatalogRig& rig) { return compare_commits(rig, rig.many.count() / 8); }

Result run_catalog_on_disk(const Settings& settings) {
  Workspace(own_folder(settings.disk)).require_on_disk();
  CatalogRig rig(settings, settings.disk);
  return compare_commits(rig, rig.many.count() / 500);
}

Result run_catalog_refresh(CatalogRig& rig) {
  Namespace of_many = rig.many.open();
  Namespace of_few = rig.few.open();
  Result result = compare(rig.many, rig.few, rig.many.count() / 500, [&](FilledNamespace& objects) {
    objects.put();
    objects.refresh(&objects == &rig.many ? of_many : of_few);
  });
  result.verified = rig.many.is_shown_by(of_many) && rig.few.is_shown_by(of_few);
  return result;
}

Result run_catalog_open(CatalogRig& rig) {
  rig.many.put();
  std::optional<Namespace> reader;
  Medians seconds = time_alternating([&] { reader = rig.many.open(); }, [] {},
                                     {.count = 5, .before_work = [&] { reader.reset(); }});
  seconds.baseline = static_cast<double>(rig.many.count()) / 1e6;
  Result result = duration(seconds, 1e3, "ms", "a million objects a second");
  result.details["objects"] = rig.many.count();
  result.verified = reader && rig.many.is_shown_by(*reader);
  return result;
}

Result run_catalog_space(CatalogRig& rig) {
  constexpr double kMost = 3;
  rig.many.put();
  const double times = rig.many.size_over_data();
  return {.value = times,
          .unit = "x data",
          .baseline = "the limit",
          .baseline_value = kMost,
          .ratio = kMost / times,
          .verified = rig.many.is_shown_by(rig.many.open()),
          .details = {{"objects", rig.many.count()}}};
}

}  // namespace pmgpu::bench
