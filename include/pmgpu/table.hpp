#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>
#include <pmgpu/value.hpp>

namespace pmgpu {

namespace detail::tables {
struct Layout;
}

/// A stored table, with the rows that it had when this was made. It lives as an Array does.
class Table {
 public:
  /// The kind of group that a table is.
  static constexpr std::string_view kKind = "table";

  /// Throws Errc::wrong_type if `name` is something else.
  Table(const Namespace& ns, std::string_view name);

  [[nodiscard]] const std::string& name() const&;
  [[nodiscard]] std::string name() const&& { return name(); }
  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] const std::vector<Column>& columns() const&;
  [[nodiscard]] std::vector<Column> columns() const&& { return columns(); }
  /// Cells of one column, verified, in the order in which the rows were added.
  [[nodiscard]] std::vector<Value> read(std::string_view column, std::uint64_t first,
                                        std::uint64_t count) const;

 private:
  friend struct detail::Handles;

  std::shared_ptr<const detail::tables::Layout> state_;
};

}  // namespace pmgpu
