#include "bench/cases/upkeep_cases.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <sstream>

#include <pmgpu/log.hpp>

#include "base/os/sysfs.hpp"
#include "base/random.hpp"
#include "bench/baselines/sqlite_puts.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "store/upkeep/object_copy.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr std::uint64_t kRowWords = 64;
constexpr std::uint64_t kChangedRows = 2048;
constexpr const char* kRowsName = "rows";
using StoredRow = std::array<std::uint64_t, kRowWords>;

StoredRow row_number(std::uint64_t number) {
  StoredRow row;
  for (std::uint64_t i = 0; i < kRowWords; ++i) row[i] = random_at(number, i);
  return row;
}

bool has_row(const Array& array, std::uint64_t row, std::uint64_t number) {
  StoredRow found;
  array.read<std::uint64_t>(row * kRowWords, found);
  return found == row_number(number);
}

void commit_one(Namespace& ns, const std::function<void(Transaction&)>& change) {
  Transaction transaction = ns.begin();
  change(transaction);
  transaction.commit();
}

void create_rows(Namespace& ns, std::uint64_t rows) {
  commit_one(ns, [&](Transaction& tx) { tx.create<std::uint64_t>(kRowsName, {rows, kRowWords}); });
}

void put_row(Namespace& ns, std::uint64_t number) {
  commit_one(ns, [&](Transaction& tx) {
    tx.create<std::uint64_t>(std::to_string(number), {kRowWords})
        .write<std::uint64_t>(0, row_number(number));
  });
}

void change_row(Namespace& ns, std::uint64_t row, std::uint64_t number) {
  commit_one(ns, [&](Transaction& tx) {
    tx.write<std::uint64_t>(kRowsName, row * kRowWords, row_number(number));
  });
}

void append_record(Log& log, std::uint64_t number) {
  const StoredRow row = row_number(number);
  log.append(std::as_bytes(std::span(row)));
}

bool has_record(const Log& log, std::uint64_t number) {
  const StoredRow row = row_number(number);
  return std::ranges::equal(log.read(number, 1)[0], std::as_bytes(std::span(row)));
}

/// In a new namespace, and returns whether that then has the last. Another object is stored after
/// each append, and a row is changed before each snapshot.
bool repeat_in(const std::string& folder, Repeated what, std::uint64_t count) {
  Workspace space(own_folder(folder));
  Namespace& ns = space.ns();
  if (what == Repeated::records) {
    Log log = Log::open_or_create(ns, kRowsName);
    for (std::uint64_t i = 0; i < count; ++i) append_record(log, i);
    return has_record(log, count - 1);
  }
  create_rows(ns, what == Repeated::snapshots ? kChangedRows : 0);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (what == Repeated::appends) {
      commit_one(ns, [&](Transaction& tx) {
        tx.append(kRowsName, 1).write<std::uint64_t>(0, row_number(i));
      });
    }
    if (what != Repeated::snapshots) {
      put_row(ns, i);
      continue;
    }
    change_row(ns, i % kChangedRows, i);
    ns.snapshot(std::to_string(i));
  }
  const std::uint64_t last = count - 1;
  if (what == Repeated::puts) return has_row(ns.array(std::to_string(last)), 0, last);
  if (what == Repeated::appends) return has_row(ns.array(kRowsName), last, last);
  change_row(ns, last % kChangedRows, count);
  const Namespace past = Namespace::open_snapshot(space.path(), std::to_string(last));
  return has_row(past.array(kRowsName), last % kChangedRows, last);
}

/// By the disk that has `folder`, for any process. Empty where Linux does not tell.
std::optional<std::uint64_t> bytes_written_to(const std::string& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) return std::nullopt;
  std::istringstream fields(read_text(device_folder(status.st_dev, true) / "stat"));
  std::uint64_t sectors = 0;
  for (int field = 0; field < 7; ++field) fields >> sectors;
  return fields ? std::optional(sectors * 512) : std::nullopt;
}

}  // namespace

Result run_scaling(const Settings& settings, Repeated what) {
  const std::uint64_t most = what == Repeated::records ? 1'000'000 : 30'000;
  const std::uint64_t count = settings.quick ? 1000 : most;
  bool verified = true;
  const auto repeat = [&](const std::string& folder, std::uint64_t times) {
    verified = repeat_in(folder, what, times) && verified;
  };
  Medians seconds =
      time_alternating([&] { repeat(settings.pmem, count); },
                       [&] { repeat(settings.pmem, count / 10); }, {.count = 3, .warm_up = false});
  seconds.baseline *= 10;
  Result result = duration(seconds, 1e6 / static_cast<double>(count), "us", "a tenth as many");
  result.details["times"] = count;
  for (const std::uint64_t times : {count / 100, count / 10}) {
    const auto before = bytes_written_to(settings.disk);
    if (!before || !std::filesystem::is_directory(settings.disk)) break;
    repeat(settings.disk, times);
    result.details[fmt::format("disk_bytes_each_of_{}", times)] =
        (bytes_written_to(settings.disk).value_or(*before) - *before) / times;
  }
  result.verified = verified;
  return result;
}

Result run_durable(const Settings& settings, Repeated what) {
  Workspace space(own_folder(settings.disk));
  space.require_on_disk();
  SqlitePuts sqlite(settings.disk);
  const std::uint64_t count = settings.quick ? 20 : 2000;
  std::optional<Log> log;
  if (what == Repeated::records) log = Log::open_or_create(space.ns(), kRowsName);
  std::uint64_t own = 0;
  std::uint64_t other = 0;
  const Medians seconds = time_alternating(
      [&] {
        for (std::uint64_t i = 0; i < count; ++i)
          log ? append_record(*log, own++) : put_row(space.ns(), own++);
      },
      [&] {
        for (std::uint64_t i = 0; i < count; ++i, ++other) {
          const StoredRow row = row_number(other);
          sqlite.put(std::to_string(other), std::as_bytes(std::span(row)));
        }
      },
      {.count = 5, .warm_up = false});
  Result result = duration(seconds, 1e6 / static_cast<double>(count), "us", "SQLite");
  result.verified = log ? has_record(*log, own - 1)
                        : has_row(space.ns().array(std::to_string(own - 1)), 0, own - 1);
  return result;
}

Result run_snapshot(const Settings& settings) {
  const std::uint64_t bytes = settings.quick ? 64_MiB : 8_GiB;
  Workspace large(own_folder(settings.disk));
  Workspace small(settings.disk);
  create_rows(large.ns(), bytes / sizeof(StoredRow));
  create_rows(small.ns(), 1);
  std::uint64_t made = 0;
  const Medians seconds =
      time_alternating([&] { large.ns().snapshot(std::to_string(made)); },
                       [&] { small.ns().snapshot(std::to_string(made)); },
                       {.before_work = [&] { change_row(large.ns(), 0, ++made); }});
  Result result = duration(seconds, 1e3, "ms", "one of 512 bytes");
  result.details = {{"bytes", bytes}, {"kept_bytes", large.ns().info().snapshot_bytes}};
  result.verified = has_row(Namespace::open_snapshot(large.path(), "2").array(kRowsName), 0, 2);
  return result;
}

Result run_sync(const Settings& settings) {
  const std::uint64_t rows = (settings.quick ? 16_MiB : 2_GiB) / sizeof(StoredRow);
  Workspace source(own_folder(settings.disk));
  Workspace backup(settings.disk);
  create_rows(source.ns(), rows);
  std::uint64_t moved = 0;
  const auto sync = [&] {
    moved = copy_between([&] { return store_of(Namespace::open(source.path())); },
                         [&] { return store_of(backup.ns()); }, {.sync = true})
                .bytes;
  };
  const Medians first = time_alternating(sync, [] {}, {.count = 1, .warm_up = false});
  std::uint64_t changes = 0;
  const auto last_row = [&] { return random_at(0, changes) % rows; };
  Medians seconds = time_alternating(sync, [] {}, {.before_work = [&] {
                                       ++changes;
                                       change_row(source.ns(), last_row(), changes);
                                     }});
  seconds.baseline = first.work;
  Result result = duration(seconds, 1e3, "ms", "the first copy");
  result.details = {{"bytes", rows * sizeof(StoredRow)}, {"moved_bytes", moved}};
  result.verified = has_row(backup.ns().array(kRowsName), last_row(), changes);
  return result;
}

}  // namespace pmgpu::bench
