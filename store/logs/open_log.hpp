#pragma once

#include <memory>

#include "store/logs/log_reader.hpp"
#include "store/logs/log_writer.hpp"

namespace pmgpu::detail {

/// What the copies of a Log share.
struct OpenLog {
  const std::shared_ptr<Store> store;
  const LogKey key;
  LogReader reader{store, key};
  LogWriter writer{store, key};
};

}  // namespace pmgpu::detail
