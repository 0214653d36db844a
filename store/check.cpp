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
    std::unique_lock<std::recursive_mutex> writer;
    if (options_.repair) {
      turn.emplace(store_);
      writer = store_->lock_writer();
    }
    check_commit_record();
    const auto catalog = store_->catalog();
    check_redo_log(*catalog);
    for (const auto& [name, object] : catalog->objects) {
      for (const auto& [member, array] : object->arrays) total_bytes_ += array.bytes;
    }
    for (const auto& [name, object] : catalog->objects) {
      bool whole = true;
      for (const auto& [member, record] : object->arrays) {
        whole = check_array(StoredArray(store_, member_label(name, member), record)) && whole;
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

  // A live writer may retire it and use its space at any time.
  void check_redo_log(const Catalog& catalog) {
    if (!catalog.redo_log || store_->medium().locks().held_by_others(kWriterLock)) return;
    try {
      check_data(StoredArray(store_, "redo log", *catalog.redo_log));
    } catch (const Error& error) {
      if (store_->reread().superblock.generation != store_->info().generation) return;
      report_.problems.emplace_back(error.what());
    }
    done_bytes_ = 0;
  }

  bool check_array(const StoredArray& array) {
    bool sealed = array.record().in_place.unsealed.bytes == 0;
    try {
      check_tables(array);
      check_data(array);
    } catch (const Error& error) {
      if (error.code() != Errc::changed && error.code() != Errc::busy) {
        report_.problems.emplace_back(error.what());
        return false;
      }
      sealed = false;
    }
    if (!sealed) report_.unsealed.push_back(array.name());
    return true;
  }

  void check_tables(const StoredArray& array) {
    const ChecksumTable table(store_->medium(), store_->uuid(), array.record());
    std::vector<ChecksumTable::BadPage> bad_pages;
    array.reading({}, Verify::yes, [&] { bad_pages = table.find_bad_pages(); });
    std::size_t repaired = 0;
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

  void check_data(const StoredArray& array) {
    constexpr std::uint64_t kStepBytes = 256_MiB;
    const std::uint64_t bytes = array.record().bytes;
    for (std::uint64_t start = 0; start < bytes; start += kStepBytes) {
      const std::uint64_t step = std::min(kStepBytes, bytes - start);
      parallel_for(step, 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
        std::vector<std::byte> piece(end - begin);
        array.read(start + begin, piece, Verify::yes);
      });
      done_bytes_ += step;
      if (options_.progress && total_bytes_ > 0)
        options_.progress("checking", done_bytes_, total_bytes_);
    }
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
