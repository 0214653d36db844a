#pragma once

// Parquet and Arrow, through functions that the package passes in and keeps alive.

#include <cxxabi.h>

#include "base/threads/interruption.hpp"
#include "formats/dispatcher.hpp"
#include "native/owned.hpp"
#include "native/tables.hpp"

namespace pmgpu::python {

/// From a call that has let go of the GIL.
template <class Call>
auto in_python(const Call& call) {
  // Python looks for signals itself.
  const Interruptible paused(nullptr);
  const nb::gil_scoped_acquire acquired;
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();  // a daemon thread once Python is ending, with no GIL to give back
  }
}

inline auto columnar_reader(nb::handle read) {
  return [read](const std::string& file, const ColumnChoice& chosen, Transaction& transaction,
                const std::string& name, const TableWriterOptions& options) {
    const auto open_writer = [&](const std::vector<ColumnTuple>& columns) {
      return Owned<TableWriter>::make(transaction, name, columns_of(columns), options);
    };
    return in_python([&] {
      return nb::cast<std::vector<std::string>>(
          read(nb::bytes(file.c_str()), nb::cpp_function(open_writer, WithoutGil()), chosen));
    });
  };
}

inline auto columnar_writer(nb::handle write) {
  return [write](const Table& table, const std::string& file, const std::string& format) {
    in_python([&] { write(own(table), nb::bytes(file.c_str()), format); });
  };
}

}  // namespace pmgpu::python
