#include "bench/baselines/sqlite_puts.hpp"

#include <unistd.h>

#include "base/error.hpp"

#ifdef PMGPU_HAS_SQLITE
#include <sqlite3.h>
#endif

namespace pmgpu::bench {

#ifdef PMGPU_HAS_SQLITE

namespace {

void require_success(int status) {
  if (status != SQLITE_OK && status != SQLITE_DONE)
    detail::fail(Errc::io, "SQLite has failed: {}", sqlite3_errstr(status));
}

}  // namespace

SqlitePuts::SqlitePuts(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / fmt::format("pmgpu-bench-{}.sqlite", getpid());
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(path.c_str(), &opened);
  database_ = {opened, [path](sqlite3* database) {
                 sqlite3_close(database);
                 unlink(path.c_str());
               }};
  require_success(status);
  require_success(sqlite3_exec(opened,
                               "pragma journal_mode=wal; pragma synchronous=full;"
                               "create table objects(name text primary key, bytes blob)",
                               nullptr, nullptr, nullptr));
  sqlite3_stmt* insert = nullptr;
  require_success(
      sqlite3_prepare_v2(opened, "insert into objects values(?, ?)", -1, &insert, nullptr));
  insert_ = std::shared_ptr<sqlite3_stmt>(insert, sqlite3_finalize);
}

void SqlitePuts::put(const std::string& name, std::span<const std::byte> bytes) {
  auto* const insert = static_cast<sqlite3_stmt*>(insert_.get());
  require_success(sqlite3_bind_text(insert, 1, name.c_str(), -1, nullptr));
  require_success(sqlite3_bind_blob64(insert, 2, bytes.data(), bytes.size(), nullptr));
  require_success(sqlite3_step(insert));
  require_success(sqlite3_reset(insert));
}

#else

SqlitePuts::SqlitePuts(const std::filesystem::path& /*folder*/) {
  detail::fail(Errc::path_unavailable, "it was built without SQLite, which is the baseline");
}

void SqlitePuts::put(const std::string& /*name*/, std::span<const std::byte> /*bytes*/) {}

#endif

}  // namespace pmgpu::bench
