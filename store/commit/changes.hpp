#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include <pmgpu/transaction.hpp>

#include "store/commit/draft_array.hpp"
#include "store/format/catalog.hpp"
#include "store/in_place/array_writes.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// An array or group that a transaction creates.
struct DraftObject {
  /// Null once the object is committed or discarded.
  std::shared_ptr<Store> store;
  std::string name;
  ObjectRecord header;
  std::map<std::string, std::shared_ptr<DraftArray>, std::less<>> arrays;
  /// Of the committed group that it extends. Its own arrays may take their names.
  std::set<std::string> dropped;
  /// Those of the object that it replaces or extends.
  DeviceMask devices;
  /// For a plain array.
  std::optional<NewRows> appended;
  /// Its writer has more to add, or has failed; either bars the commit.
  bool unfinished = false;

  std::shared_ptr<DraftArray> add(std::string_view member, Dtype dtype, Shape shape,
                                  Attributes attributes);
  void discard() noexcept;
};

/// The state of a transaction: how it will change the catalog.
class Changes {
 public:
  explicit Changes(std::shared_ptr<Store> store);
  Changes(const Changes&) = delete;
  Changes& operator=(const Changes&) = delete;
  ~Changes();

  std::shared_ptr<DraftObject> create(std::string_view name, ObjectRecord header);
  /// The committed group that now has this name in the transaction.
  [[nodiscard]] Group committed_group(std::string_view name) const;
  /// The result's arrays join those of that group, whose own stay where they are.
  std::shared_ptr<DraftObject> extend(std::string_view name);
  void remove(std::string_view name);
  void rename(std::string_view old_name, std::string_view new_name);
  void set_attributes(std::string_view name, Attributes attributes);
  void require_unused(std::string_view name) const;

  // These are of the plain array that now has this name in the transaction, new or committed.
  [[nodiscard]] ArrayRecord array(std::string_view name) const;
  /// As ArrayWrites::reserve.
  void reserve(std::string_view name, std::uint64_t unit, std::uint64_t count, std::uint64_t span);
  void write(std::string_view name, std::uint64_t offset, std::span<const std::byte> bytes);
  void scatter(std::string_view name, const Patches& patches);
  /// The result's rows go behind those of the array, and of earlier calls.
  std::shared_ptr<DraftArray> append(std::string_view name, std::uint64_t rows);
  /// As the commit would leave them.
  void read(std::string_view name, std::uint64_t offset, std::span<std::byte> out, Verify verify);
  /// The same for a committed array, under whatever name it has by now.
  void read(const Array& array, std::uint64_t offset, std::span<std::byte> out,
            Verify verify) const;

  void require_settled() const;
  void commit();

 private:
  /// Only the removals and renames. Throws if a commit beside the transaction stands in its way.
  [[nodiscard]] CatalogEdit edit_of_names(const Catalog& catalog) const;
  [[nodiscard]] CatalogEdit whole_edit(const ObjectRecords& created,
                                       const ObjectRecords& additions) const;
  /// The catalog's name for the committed object that now has this one; empty if there is none.
  [[nodiscard]] std::string origin_of(std::string_view name) const;
  /// The same, or it throws.
  [[nodiscard]] std::string require_origin(std::string_view name) const;
  /// Takes the name from that object, and returns its origin.
  std::string vacate(std::string_view name);
  /// Those that the user has named for the committed object of this name.
  [[nodiscard]] DeviceMask devices_named_for(std::string_view name) const;
  /// Null if the name is not that of a new array.
  [[nodiscard]] DraftArray* draft(std::string_view name) const;
  [[noreturn]] void fail_taken(std::string_view name) const;

  std::shared_ptr<Store> store_;
  TransactionLock lock_;
  /// Names alone, since edits and checkpoints commit beside a transaction: the objects that are
  /// renamed, each with the name that it has in the catalog, and the catalog's names that go.
  std::map<std::string, std::string, std::less<>> renamed_;
  std::set<std::string, std::less<>> vacated_;
  using Drafts = std::map<std::string, std::shared_ptr<DraftObject>, std::less<>>;
  Drafts created_;
  Drafts extended_;  // under the names of committed groups
  std::map<std::string, Attributes, std::less<>> new_attributes_;
  ArrayWrites writes_;
  Trust::Time start_ = store_->trust().now();
};

/// Throws if the transaction has ended.
Changes& changes_of(const Transaction& transaction);

/// `what` says which name it is: "name", "kind".
void require_valid_name(std::string_view name, std::string_view what);

void require_plain_array(std::string_view name, std::string_view kind);

/// Throws Errc::not_found.
std::shared_ptr<const ObjectRecord> find_object(std::string_view store_name, const Catalog& catalog,
                                                std::string_view name);
/// The same, or Errc::wrong_type for a group.
const ArrayRecord& find_plain_array(std::string_view store_name, const Catalog& catalog,
                                    std::string_view name);

}  // namespace pmgpu::detail
