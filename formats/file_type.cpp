#include "formats/file_type.hpp"

#include <array>
#include <utility>

#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

using Sign = std::pair<std::string_view, std::string_view>;

constexpr std::array kStarts{
    Sign{"%%MatrixMarket", "a Matrix Market file"},
    Sign{"% bip", "a bipartite KONECT file, whose two sides reuse the same ids"},
    Sign{"*Vertices", "a Pajek file"},
    Sign{"PAR1", "a Parquet file"},
    Sign{"ARROW1", "an Arrow file"},
    Sign{"\x93NUMPY", "a NumPy array"},
    Sign{"PMGPU\r\n", "a pmgpu namespace"},
    Sign{"PK\x03\x04", "a zip archive or a spreadsheet, which needs unpacking or saving as text"},
    Sign{"BZh", "compressed with bzip2, which needs unpacking"},
    Sign{"\3757zXZ", "compressed with xz, which needs unpacking"},
};

constexpr std::array kExtensions{
    Sign{".mtx", "a Matrix Market file"}, Sign{".gr", "a DIMACS file"},
    Sign{".graph", "a METIS file"},       Sign{".metis", "a METIS file"},
    Sign{".adj", "an adjacency list"},    Sign{".adjlist", "an adjacency list"},
};

}  // namespace

std::string content_extension(const std::filesystem::path& path) {
  const std::string last = to_lower(path.extension().string());
  return last == ".gz" || last == ".zst" ? to_lower(path.stem().extension().string()) : last;
}

std::optional<std::string_view> other_type_by_content(std::string_view start) {
  for (const auto& [prefix, type] : kStarts) {
    if (start.starts_with(prefix)) return type;
  }
  if (start.starts_with("p sp ") || start.find("\np sp ") != start.npos) return "a DIMACS file";
  if (start.find('\0') != start.npos) return "binary, or UTF-16 without a byte-order mark";
  return std::nullopt;
}

std::optional<std::string_view> other_type_by_extension(const std::filesystem::path& path) {
  const std::string found = content_extension(path);
  for (const auto& [extension, type] : kExtensions) {
    if (found == extension) return type;
  }
  return std::nullopt;
}

}  // namespace pmgpu::detail
