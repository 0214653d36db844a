#pragma once

#include <memory>

#include "store/keyed/cleaner.hpp"
#include "store/logs/log_writer.hpp"

namespace pmgpu::detail {

/// What the copies of a KeyedStore share.
struct OpenKeyedStore {
  /// As KeyedStore::put().
  void put(std::span<const std::string_view> keys, std::span<const RecordView> values,
           const RecordSource& source);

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
