#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include <pmgpu/table_writer.hpp>

namespace pmgpu::detail {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitDamaged = 3;

/// Parquet and Arrow, which the Python package adds.
struct ColumnarFormats {
  /// Returns its warnings.
  std::function<std::vector<std::string>(const std::string& file, Transaction& transaction,
                                         const std::string& name,
                                         const TableWriterOptions& options)>
      read;
  /// `extension` has its dot.
  std::function<void(const Table& table, const std::string& file, const std::string& extension)>
      write;
};

/// The `pmgpu` program. `words` excludes its own name. Returns the exit status.
int run_cli(const std::vector<std::string>& words, std::ostream& out, std::ostream& err,
            const ColumnarFormats& columnar = {});

}  // namespace pmgpu::detail
