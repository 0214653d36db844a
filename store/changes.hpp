#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/catalog.hpp"
#include "store/draft_array.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// An array or group that a transaction creates.
struct DraftObject {
  /// Null once the object is committed or discarded.
  std::shared_ptr<Store> store;
  std::string name;
  ObjectRecord header;
  std::map<std::string, std::shared_ptr<DraftArray>, std::less<>> arrays;

  std::shared_ptr<DraftArray> add(std::string_view member, Dtype dtype, Shape shape,
                                  Attributes attributes);
  void discard() noexcept;
};

/// The state of a transaction: the catalog as it will be.
class Changes {
 public:
  explicit Changes(std::shared_ptr<Store> store);
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  ~Changes();

  std::shared_ptr<DraftObject> create(std::string_view name, ObjectRecord header);
  void remove(std::string_view name);
  void rename(std::string_view old_name, std::string_view new_name);
  void require_unused(std::string_view name) const;
  void require_settled() const;
  void commit();

 private:
  std::shared_ptr<Store> store_;
  Store::Turn turn_;
  Catalog kept_;
  std::map<std::string, std::shared_ptr<DraftObject>, std::less<>> created_;
};

/// `what` says which name it is: "name", "kind".
void require_valid_name(std::string_view name, std::string_view what);

[[noreturn]] void fail_no_such_object(std::string_view store_name, const Catalog& catalog,
                                      std::string_view name);

}  // namespace pmgpu::detail
