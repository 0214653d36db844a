#include "store/commit/changes.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

void require_valid_attributes(const Attributes& attributes, std::string_view owner) {
  std::uint64_t bytes = 0;
  for (const auto& [key, value] : attributes) {
    bytes += key.size() + value.size();
    if (bytes > kMostAttributeBytes) {
      fail(Errc::invalid_argument, "the attributes of {} pass the limit of {}; use an array",
           quote(owner), format_size(kMostAttributeBytes));
    }
    require_valid_name(key, "attribute name");
    if (!is_utf8(value)) {
      fail(Errc::invalid_argument, "attribute {} of {} is not UTF-8", quote(key), quote(owner));
    }
  }
}

/// Of the catalog's names, those in `gone` do not count.
[[noreturn]] void fail_no_such_object(std::string_view store_name, const Catalog& catalog,
                                      std::string_view name,
                                      const std::set<std::string, std::less<>>& gone = {}) {
  constexpr std::size_t kMostListed = 8;
  const std::size_t count = catalog.objects().size() - gone.size();
  std::string held = count == 0 ? "nothing" : "";
  std::size_t listed = 0;
  for (const auto& [other, object] : catalog.objects()) {
    if (gone.contains(other)) continue;
    if (listed++ == kMostListed) {
      held += fmt::format(" and {} more", count - kMostListed);
      break;
    }
    held += (held.empty() ? "" : ", ") + quote(other);
  }
  fail(Errc::not_found, "{} not found in {}, which holds {}", quote(name), quote(store_name), held);
}

}  // namespace

void require_valid_name(std::string_view name, std::string_view what) {
  if (name.empty() || name.size() > kLongestName || name.find('\0') != name.npos ||
      !is_utf8(name)) {
    fail(Errc::invalid_argument, "{} is not a valid {}: it takes 1 to {} bytes of UTF-8, no NUL",
         quote(name), what, kLongestName);
  }
}

std::shared_ptr<const ObjectRecord> find_object(std::string_view store_name, const Catalog& catalog,
                                                std::string_view name) {
  auto object = catalog.object(name);
  if (!object) fail_no_such_object(store_name, catalog, name);
  return object;
}

const ArrayRecord& find_plain_array(std::string_view store_name, const Catalog& catalog,
                                    std::string_view name) {
  const auto object = find_object(store_name, catalog, name);
  require_plain_array(name, object->kind);
  return object->arrays.at("");
}

void require_plain_array(std::string_view name, std::string_view kind) {
  if (kind != kArrayKind)
    fail(Errc::wrong_type, "{} is a {}, not an array", quote(name), escape(kind));
}

std::shared_ptr<DraftArray> DraftObject::add(std::string_view member, Dtype dtype, Shape shape,
                                             Attributes attributes) {
  std::string label = member_label(name, member);
  if (!store) {
    fail(Errc::invalid_argument,
         "cannot create {}: its group was removed, or its transaction has ended", quote(label));
  }
  if (arrays.contains(member)) fail(Errc::already_exists, "{} already exists", quote(label));
  if (size_of(dtype) == 0) fail(Errc::invalid_argument, "{} has no valid type", quote(label));
  const auto bytes = array_bytes(dtype, shape);
  if (!bytes || shape.size() > kMostDimensions) {
    fail(Errc::invalid_argument, "the shape of {} is past the limit of {} dimensions and {}",
         quote(label), kMostDimensions, format_size(kLargestSize));
  }
  require_valid_attributes(attributes, label);
  ArrayRecord description{.dtype = dtype,
                          .shape = std::move(shape),
                          .attributes = std::move(attributes),
                          .has_parity = store->gives_parity(),
                          .bytes = *bytes};
  auto draft =
      std::make_shared<DraftArray>(store, std::move(label), std::move(description),
                                   header.kind == kArrayKind ? DraftArray::IfSmall::shares_one
                                                             : DraftArray::IfSmall::takes_blocks,
                                   devices);
  arrays.emplace(member, draft);
  return draft;
}

void DraftObject::discard() noexcept {
  for (const auto& [member, draft] : arrays) draft->discard();
  if (appended) appended->discard();
  arrays.clear();
  store.reset();
}

Changes::Changes(std::shared_ptr<Store> store)
    : store_(std::move(store)), lock_(*store_), writes_(store_) {}

Changes::~Changes() {
  for (const Drafts* drafts : {&created_, &extended_}) {
    for (const auto& [name, object] : *drafts) object->discard();
  }
}

std::string Changes::origin_of(std::string_view name) const {
  if (const auto renamed = renamed_.find(name); renamed != renamed_.end()) return renamed->second;
  const bool stays = !vacated_.contains(name) && store_->catalog()->objects().contains(name);
  return stays ? std::string(name) : "";
}

std::string Changes::require_origin(std::string_view name) const {
  std::string origin = origin_of(name);
  if (origin.empty()) fail_no_such_object(store_->name(), *store_->catalog(), name, vacated_);
  return origin;
}

std::string Changes::vacate(std::string_view name) {
  std::string origin = require_origin(name);
  vacated_.insert(origin);
  renamed_.erase(std::string(name));
  return origin;
}

DeviceMask Changes::devices_named_for(std::string_view name) const {
  const auto catalog = store_->catalog();
  const auto object = catalog->devices ? catalog->object(name) : nullptr;
  return object ? object->devices.named : DeviceMask();
}

void Changes::fail_taken(std::string_view name) const {
  fail(Errc::already_exists, "{} already exists in {}; remove or replace it, or use another name",
       quote(name), quote(store_->name()));
}

void Changes::require_unused(std::string_view name) const {
  require_valid_name(name, "name");
  if (!origin_of(name).empty() || created_.contains(name)) fail_taken(name);
}

std::shared_ptr<DraftObject> Changes::create(std::string_view name, ObjectRecord header) {
  require_unused(name);
  require_valid_attributes(header.attributes, name);
  auto object = std::make_shared<DraftObject>(DraftObject{.store = store_,
                                                          .name = std::string(name),
                                                          .header = std::move(header),
                                                          .devices = devices_named_for(name)});
  created_.emplace(name, object);
  return object;
}

Group Changes::committed_group(std::string_view name) const {
  if (created_.contains(name) || extended_.contains(name)) {
    fail(Errc::invalid_argument, "this transaction already writes {}; commit it before adding more",
         quote(name));
  }
  const auto object = store_->catalog()->object(require_origin(name));
  if (object->kind == kArrayKind)
    fail(Errc::wrong_type, "{} is a plain array, to which nothing can be added", quote(name));
  return Handles::wrap<Group>(
      std::make_shared<const StoredObject>(StoredObject{store_, std::string(name), object}));
}

std::shared_ptr<DraftObject> Changes::extend(std::string_view name) {
  auto more =
      std::make_shared<DraftObject>(DraftObject{.store = store_,
                                                .name = committed_group(name).name(),
                                                .devices = devices_named_for(origin_of(name))});
  extended_.emplace(name, more);
  return more;
}

void Changes::set_attributes(std::string_view name, Attributes attributes) {
  const auto created = created_.find(name);
  require_plain_array(name, created != created_.end()
                                ? created->second->header.kind
                                : store_->catalog()->object(require_origin(name))->kind);
  require_valid_attributes(attributes, name);
  new_attributes_[std::string(name)] = std::move(attributes);
}

void Changes::remove(std::string_view name) {
  new_attributes_.erase(std::string(name));
  if (const auto extended = extended_.find(name); extended != extended_.end()) {
    extended->second->discard();
    extended_.erase(extended);
  }
  if (const auto created = created_.find(name); created != created_.end()) {
    created->second->discard();
    created_.erase(created);
  } else {
    vacate(name);
  }
}

void Changes::rename(std::string_view old_name, std::string_view new_name) {
  const auto rename_in = [&](auto& by_name) {
    auto moved = by_name.extract(std::string(old_name));
    if (moved) by_name.emplace(new_name, std::move(moved.mapped()));
  };
  const bool is_new = created_.contains(old_name);
  if (!is_new) static_cast<void>(require_origin(old_name));
  require_unused(new_name);
  if (!is_new) renamed_.emplace(new_name, vacate(old_name));
  rename_in(created_);
  rename_in(new_attributes_);
  rename_in(extended_);
}

CatalogEdit Changes::edit_of_names(const Catalog& catalog) const {
  CatalogEdit edit;
  ObjectRecords leaving;
  for (const std::string& name : vacated_) {
    leaving[name] = catalog.object(name);
    edit.objects[name] = nullptr;
  }
  for (const auto& [name, origin] : renamed_) {
    if (edit.find(catalog, name) != nullptr) fail_taken(name);
    edit.objects[name] = leaving.extract(origin).mapped();
  }
  for (const auto& [name, object] : leaving) {
    if (object->kind == kArrayKind && store_->uses().edit_of(object->arrays.at("").id)) {
      fail(Errc::busy, "array {} has an open edit; close it before removing the array",
           quote(name));
    }
  }
  for (const auto& [name, object] : created_) {
    if (edit.find(catalog, name) != nullptr) fail_taken(name);
  }
  return edit;
}

CatalogEdit Changes::whole_edit(const ObjectRecords& created,
                                const ObjectRecords& additions) const {
  const auto catalog = store_->catalog();
  CatalogEdit edit = edit_of_names(*catalog);
  for (const auto& [name, object] : created) edit.objects[name] = object;
  for (const auto& [name, more] : additions) {
    auto group = std::make_shared<ObjectRecord>(*edit.find(*catalog, name));
    group->layout_version = std::max(group->layout_version, more->layout_version);
    for (const std::string& member : extended_.at(name)->dropped) group->arrays.erase(member);
    for (const auto& [member, array] : more->arrays) {
      if (!group->arrays.emplace(member, array).second) fail_taken(member_label(name, member));
    }
    edit.objects[name] = std::move(group);
  }
  for (const auto& [name, attributes] : new_attributes_) {
    ArrayRecord& array = edit.arrays[{name}] = edit.find(*catalog, name)->arrays.at("");
    array.attributes = attributes;
  }
  return edit;
}

void Changes::require_settled() const {
  for (const Drafts* drafts : {&created_, &extended_}) {
    for (const auto& [name, object] : *drafts) {
      if (object->unfinished) {
        fail(Errc::busy, "the writer of {} has not finished; finish it, or give up the transaction",
             quote(name));
      }
      for (const auto& [member, draft] : object->arrays) draft->require_settled();
      if (const std::optional<NewRows>& rows = object->appended) rows->require_settled();
    }
  }
  writes_.require_settled();
  static_cast<void>(edit_of_names(*store_->catalog()));
}

void Changes::commit() {
  SmallArrayWriter small_arrays(*store_);
  const auto seal = [&](const Drafts& drafts) {
    const Interruptible paused(nullptr);
    ObjectRecords sealed;
    for (const auto& [name, object] : drafts) {
      if (const std::optional<NewRows>& rows = object->appended) {
        std::shared_ptr<DraftArray>& array = object->arrays.at("");
        std::exchange(array, rows->joined_to(store_, *array))->discard();
      }
      auto record = std::make_shared<ObjectRecord>(object->header);
      for (const auto& [member, draft] : object->arrays)
        record->arrays.emplace(member, draft->seal(small_arrays));
      sealed.emplace(name, std::move(record));
    }
    return sealed;
  };
  const ObjectRecords created = seal(created_);
  const ObjectRecords additions = seal(extended_);
  const bool has_small_arrays = small_arrays.finish();
  const ChangeGate gate = pass_gate(*store_, [&] { return writes_.array_ids(); });
  writes_.commit(gate, [&] {
    CatalogEdit edit = whole_edit(created, additions);
    if (has_small_arrays && writes_.is_empty()) gather_some_small_arrays(gate.writer, edit);
    return edit;
  });
  for (const auto& [name, object] : created) {
    if (object->kind != kArrayKind) continue;
    const ArrayRecord& array = object->arrays.begin()->second;
    if (array.bytes >= Trust::kLeastForBatches) store_->trust().grant(array.id, start_);
  }
}

}  // namespace pmgpu::detail
