#include "store/check.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "store/checksum_table.hpp"
#include "store/stored_array.hpp"

namespace pmgpu::detail {
namespace {

class Checker {
 public:
  Checker(std::shared_ptr<Store> store, const CheckOptions& options)
      : store_(std::move(store)), options_(options) {}

  CheckReport run() {
    std::optional<Store::Turn> turn;
    if (options_.repair) turn.emplace(store_);
    check_commit_record();
    const auto catalog = store_->catalog();
    for (const auto& [name, object] : catalog->objects) {
      for (const auto& [member, array] : object->arrays) total_bytes_ += array.bytes;
    }
    for (const auto& [name, object] : catalog->objects) {
      bool whole = true;
      for (const auto& [member, record] : object->arrays) {
        const StoredArray array(store_, member_label(name, member), record);
        check_tables(array);
        whole = check_data(array) && whole;
      }
      if (!whole) report_.damaged.push_back(name);
    }
    if (options_.repair) store_->sync();
    return std::move(report_);
  }

 private:
  // Read again, since the damage may be newer than this handle.
  void check_commit_record() {
    Snapshot snapshot;
    try {
      snapshot = store_->reread();
    } catch (const Error& error) {
      if (error.code() == Errc::busy || error.code() == Errc::invalid_argument) throw;
      report_.problems.emplace_back(error.what());
      return;
    }
    if (options_.repair) store_->heal(snapshot);
    (options_.repair ? report_.repaired : report_.problems) = std::move(snapshot.faults);
  }

  void check_tables(const StoredArray& array) {
    const ChecksumTable table(store_->medium(), store_->uuid(), array.record());
    std::size_t repaired = 0;
    const auto bad_pages = table.find_bad_pages();
    for (const auto& page : bad_pages) repaired += options_.repair && table.repair(page) ? 1 : 0;
    const auto describe = [&](std::size_t pages) {
      return fmt::format("the two checksum tables of array {} have {} damaged page{}",
                         quote(array.name()), pages, pages == 1 ? "" : "s");
    };
    if (repaired > 0) report_.repaired.push_back(describe(repaired));
    if (repaired < bad_pages.size()) {
      report_.problems.push_back(describe(bad_pages.size() - repaired));
    }
  }

  bool check_data(const StoredArray& array) {
    constexpr std::uint64_t kStepBytes = 256_MiB;
    const std::uint64_t bytes = array.record().bytes;
    for (std::uint64_t start = 0; start < bytes; start += kStepBytes) {
      const std::uint64_t step = std::min(kStepBytes, bytes - start);
      try {
        parallel_for(step, 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
          std::vector<std::byte> piece(end - begin);
          array.read(start + begin, piece, Verify::yes);
        });
      } catch (const Error& error) {
        report_.problems.emplace_back(error.what());
        return false;
      }
      done_bytes_ += step;
      if (options_.progress) options_.progress("checking", done_bytes_, total_bytes_);
    }
    return true;
  }

  std::shared_ptr<Store> store_;
  const CheckOptions& options_;
  CheckReport report_;
  std::uint64_t done_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace

CheckReport check_store(const std::shared_ptr<Store>& store, const CheckOptions& options) {
  return Checker(store, options).run();
}

}  // namespace pmgpu::detail
