#pragma once

#include <pmgpu/table_writer.hpp>

#include "native/calls.hpp"

namespace pmgpu::python {

/// A name, a type's name, a scale, and whether the type was inferred.
using ColumnTuple = std::tuple<std::string, std::string, unsigned, bool>;

std::vector<Column> columns_of(const std::vector<ColumnTuple>& tuples);
ColumnType column_type_named(std::string_view name);

}  // namespace pmgpu::python
