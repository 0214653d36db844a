#pragma once

#include <memory>

#include "store/keyed/cleaner.hpp"
#include "store/logs/log_writer.hpp"

namespace pmgpu::detail {

/// What the copies of a KeyedStore share.
struct OpenKeyedStore {
  const std::shared_ptr<Store> store;
  const LogKey key;
  const Budget budget;
  KeyedReader reader{store, key, budget};
  // Apart, so that no erasure fails with the puts that it would share a sync with.
  LogWriter puts{store, key, [this](const Writer& writer, std::span<const NewRecord> records) {
                   return Cleaner(writer, key.name, reader).make_room(records);
                 }};
  LogWriter erasures{store, key, [this](const Writer& writer, std::span<const NewRecord>) {
                       return Cleaner(writer, key.name, reader).make_room_to_erase();
                     }};
};

}  // namespace pmgpu::detail
