#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/arrays/records.hpp"
#include "formats/dispatcher.hpp"
#include "store/commit/changes.hpp"

namespace pmgpu::detail {

namespace {

/// The arrays that came from an earlier file of the destination's name.
std::set<std::string> earlier_arrays(const Destination& to) {
  std::set<std::string> names;
  const std::string prefix = to.name + '/';
  const auto add_if_part = [&](const std::string& other, const Attributes& attributes) {
    const auto whole = attributes.find(part_attribute::kPartOf);
    if (whole != attributes.end() && whole->second == to.name) names.insert(other);
  };
  for (const ObjectInfo& each : to.ns != nullptr ? to.ns->list() : std::vector<ObjectInfo>()) {
    if (each.kind == "array" && each.name.starts_with(prefix) && !to.pending.contains(each.name))
      add_if_part(each.name, to.ns->array(each.name).attributes());
  }
  for (const auto& [other, attributes] : to.pending) {
    if (attributes && other.starts_with(prefix)) add_if_part(other, *attributes);
  }
  return names;
}

/// The arrays of one file grow together, or their rows would no longer match.
void require_same_arrays(const Destination& to, const std::vector<std::string>& given) {
  std::set<std::string> stored = to.is_taken(to.name) ? std::set{to.name} : earlier_arrays(to);
  for (const std::string& name : given) {
    if (stored.erase(name) == 0) {
      fail(Errc::wrong_type, "the file has rows for {}, which is no part of {}", quote(name),
           quote(to.name));
    }
  }
  if (!stored.empty())
    fail(Errc::wrong_type, "the file has no rows for {}", quote(*stored.begin()));
}

}  // namespace

bool Destination::is_taken(const std::string& other) const {
  const auto changed = pending.find(other);
  return changed != pending.end() ? changed->second.has_value()
                                  : ns != nullptr && ns->contains(other);
}

bool Destination::extends(ObjectKind kind) const {
  return append &&
         (is_taken(name) || (kind == ObjectKind::array && !earlier_arrays(*this).empty()));
}

std::vector<std::string> Destination::displaced(ObjectKind kind,
                                                const std::vector<std::string>& created,
                                                Spelling spell) const {
  require_valid_name(name, "name");
  if (append && replace) {
    fail(Errc::invalid_argument, "{} and {} contradict each other", spell("--append"),
         spell("--replace"));
  }
  if (extends(kind)) {
    if (kind == ObjectKind::array && !created.empty()) require_same_arrays(*this, created);
    return {};
  }

  std::set<std::string> going(created.begin(), created.end());
  going.insert(name);
  std::erase_if(going, [&](const std::string& other) { return !is_taken(other); });
  // The arrays of one file go together, or an export would mix two files.
  if (kind == ObjectKind::array) going.merge(earlier_arrays(*this));
  if (!replace && !going.empty()) {
    fail(Errc::already_exists, "{} already exists; pass {}, or use another name",
         quote(*going.begin()), spell("--replace"));
  }
  return {going.begin(), going.end()};
}

}  // namespace pmgpu::detail
