#pragma once

// Many values between a processor's memory and a keyed store. Both calls wait.

#include <memory>
#include <span>
#include <string_view>

#include <pmgpu/keyed_store.hpp>
#include <pmgpu/log.hpp>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

void put_from(const std::shared_ptr<Processor>& processor, const KeyedStore& store,
              std::span<const std::string_view> keys, std::span<const RecordView> values,
              Fence values_ready);

/// The targets are free at the fence that `mark` makes, once they have been allocated.
void get_into(Processor& processor, const KeyedStore& store, std::span<const std::string_view> keys,
              const KeyedStore::Allocate& allocate, const std::function<Fence()>& mark);

}  // namespace pmgpu::detail
