#include "store/upkeep/check_times.hpp"

#include <fcntl.h>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/os/state_folder.hpp"
#include "base/random.hpp"

namespace pmgpu::detail {
namespace {

std::int64_t now() {
  return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

}  // namespace

// A copy of a namespace's file has the same UUID, and other blocks under it.
std::filesystem::path CheckTimes::file_of(const Store& store) {
  std::uint32_t places = 0;
  for (const std::string& path : store.paths_of(store.devices().present())) {
    std::error_code ignored;
    places =
        crc32c(std::as_bytes(std::span(std::filesystem::weakly_canonical(path, ignored).native())),
               places);
  }
  const std::filesystem::path folder = state_folder();
  return folder.empty() ? folder
                        : folder / "checks" / fmt::format("{}-{:08x}", store.uuid_text(), places);
}

std::uint64_t CheckTimes::key_of(const ArrayRecord& array, Extent part, std::uint64_t salt) {
  std::uint64_t key = salt;
  for (const std::uint64_t word : {array.id, part.offset, part.bytes}) key = random_at(key, word);
  for (const unsigned device : array.devices()) key = random_at(key, array.data_offset_on(device));
  return key;
}

std::uint64_t CheckTimes::key_of(const ArrayRecords& arrays, std::uint64_t salt) {
  for (const auto& [member, array] : arrays) salt = key_of(array, {0, array.bytes}, salt + 1);
  return salt;
}

CheckTimes::CheckTimes(const Store& store, std::optional<std::chrono::seconds> older_than,
                       CheckReport& report)
    : older_than_(older_than.value_or(std::chrono::seconds())), report_(report) {
  if (older_than_.count() < 0) fail(Errc::invalid_argument, "an age cannot be negative");
  if (!older_than || store.snapshot()) return;
  try {
    const std::filesystem::path path = file_of(store);
    if (path.empty()) fail(Errc::not_found, "neither XDG_STATE_HOME nor HOME is set");
    std::error_code ignored;
    std::filesystem::create_directories(path.parent_path(), ignored);
    File file = File::open(path, O_RDWR | O_CREAT | O_APPEND);
    std::vector<Entry> stored(file.size() / sizeof(Entry));
    file.read(0, std::as_writable_bytes(std::span(stored)));
    for (const auto [key, time] : stored) known_[key].time = time;
    const bool is_untidy = file.size() % sizeof(Entry) != 0 || stored.size() > 2 * known_.size();
    file_.emplace(std::move(file));
    if (is_untidy) rewrite();
  } catch (const Error& error) {
    if (may_skip()) {
      report.warnings.push_back(fmt::format(
          "everything is verified, since the times of checks cannot be kept: {}", error.what()));
    }
  }
}

std::int64_t CheckTimes::last_passed(std::uint64_t key) const {
  const auto found = known_.find(key);
  // The clock may have been set back.
  return found != known_.end() && found->second.time <= now() ? found->second.time : 0;
}

void CheckTimes::check_if_due(std::uint64_t key, std::uint64_t bytes,
                              const std::function<bool()>& check) {
  const std::int64_t start = now();
  const std::int64_t last = last_passed(key);
  if (file_) known_[key].is_met = true;
  if (last > 0 && start - last < older_than_.count()) {
    report_.bytes_skipped += bytes;
    return;
  }
  report_.bytes_checked += bytes;
  try {
    note(key, check() ? start : 0);
  } catch (const Error&) {
    note(key, 0);
    throw;
  }
}

void CheckTimes::note(std::uint64_t key, std::int64_t time) {
  if (!file_) return;
  known_[key].time = time;
  unsaved_.push_back({key, time});
  if (time == 0 || since_saving_.seconds() > 0.01) save();
}

void CheckTimes::save() noexcept {
  try {
    if (file_) file_->write(0, std::as_bytes(std::span(unsaved_)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next check reads more
  }
  unsaved_.clear();
  since_saving_ = {};
}

void CheckTimes::rewrite() noexcept {
  try {
    if (file_) file_->truncate(0);
    unsaved_.clear();
    for (const auto& [key, known] : known_) unsaved_.push_back({key, known.time});
    save();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): as above
  }
}

void CheckTimes::forget_the_rest() {
  if (std::erase_if(known_, [](const auto& entry) { return !entry.second.is_met; }) > 0) rewrite();
}

}  // namespace pmgpu::detail
