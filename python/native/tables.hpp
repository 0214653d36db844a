#pragma once

#include <pmgpu/table_writer.hpp>

#include "native/calls.hpp"

namespace pmgpu::python {

/// A name, a type's name and a scale.
using ColumnTuple = std::tuple<std::string, std::string, unsigned>;

std::vector<Column> columns_of(const std::vector<ColumnTuple>& tuples);
ColumnType column_type_named(std::string_view name);

}  // namespace pmgpu::python
