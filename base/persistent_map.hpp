#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/random.hpp"

namespace pmgpu::detail {

/// An ordered map whose copies share their nodes: a copy is free, and a change makes the nodes on
/// one path anew. It is a treap. A map is changed only while those that it was copied from live.
template <class Key, class Value>
class PersistentMap {
  struct Node;
  using Link = std::shared_ptr<Node>;

 public:
  using Entry = std::pair<Key, Value>;

  class Iterator {
   public:
    explicit Iterator(const Node* root) { descend(root); }
    Iterator(const Node* node, const auto& least) {
      while (node != nullptr) {
        const bool is_lower = node->entry.first < least;
        if (!is_lower) path_.push_back(node);
        node = (is_lower ? node->right : node->left).get();
      }
    }
    const Entry* operator->() const { return &path_.back()->entry; }
    const Entry& operator*() const { return path_.back()->entry; }
    Iterator& operator++() {
      const Node* const right = path_.back()->right.get();
      path_.pop_back();
      descend(right);
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return path_.empty(); }

   private:
    void descend(const Node* node) {
      for (; node != nullptr; node = node->left.get()) path_.push_back(node);
    }

    std::vector<const Node*> path_;
  };

  PersistentMap() = default;
  /// In linear time, of keys that ascend.
  explicit PersistentMap(std::vector<Entry> entries) {
    std::vector<Node*> right_edge;
    for (Entry& entry : entries) {
      Link node = make_node(std::move(entry));
      while (!right_edge.empty() && right_edge.back()->priority < node->priority)
        right_edge.pop_back();
      Link& place = right_edge.empty() ? root_ : right_edge.back()->right;
      node->left = std::move(place);
      right_edge.push_back(node.get());
      place = std::move(node);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Iterator begin() const { return Iterator(root_.get()); }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  [[nodiscard]] Iterator lower_bound(const Key& key) const { return {root_.get(), key}; }
  /// The entry with the highest key below `key`; null if there is none.
  [[nodiscard]] const Entry* last_below(const Key& key) const {
    const Entry* last = nullptr;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool is_lower = node->entry.first < key;
      if (is_lower) last = &node->entry;
      node = (is_lower ? node->right : node->left).get();
    }
    return last;
  }

  /// Null if there is none.
  [[nodiscard]] const Value* find(const auto& key) const {
    for (const Node* node = root_.get(); node != nullptr;) {
      const auto order = key <=> node->entry.first;
      if (std::is_eq(order)) return &node->entry.second;
      node = (std::is_lt(order) ? node->left : node->right).get();
    }
    return nullptr;
  }
  [[nodiscard]] bool contains(const auto& key) const { return find(key) != nullptr; }
  [[nodiscard]] const Value& at(const auto& key) const {
    if (const Value* const value = find(key)) return *value;
    throw std::out_of_range("a map lacks a key");
  }

  void set(Key key, Value value) {
    if (contains(key)) {
      own(link_to(key)).entry.second = std::move(value);
      return;
    }
    Link node = make_node({std::move(key), std::move(value)});
    const Key& own_key = node->entry.first;
    Link* place = &root_;
    while (*place && (*place)->priority >= node->priority) place = &toward(*place, own_key);
    // What lay there is split between the new node's two sides.
    Link rest = std::move(*place);
    for (Link *lower = &node->left, *higher = &node->right; rest;) {
      Link*& side = rest->entry.first < own_key ? lower : higher;
      *side = std::move(rest);
      side = &toward(*side, own_key);
      rest = std::move(*side);
    }
    *place = std::move(node);
  }

  void erase(const auto& key) {
    if (!contains(key)) return;
    Link* place = &link_to(key);
    Link lower = (*place)->left;
    Link higher = (*place)->right;
    place->reset();
    while (lower && higher) {
      const bool is_lower = lower->priority >= higher->priority;
      Link& top = is_lower ? lower : higher;
      *place = std::move(top);
      place = is_lower ? &own(*place).right : &own(*place).left;
      top = std::move(*place);
    }
    *place = lower ? std::move(lower) : std::move(higher);
    --size_;
  }

 private:
  struct Node {
    Link left;
    Link right;
    std::uint64_t priority = 0;
    Entry entry;
  };

  Link make_node(Entry entry) {
    ++size_;
    return std::make_shared<Node>(Node{{}, {}, random_at(0, nodes_made_++), std::move(entry)});
  }

  static Node& own(Link& link) {
    if (link.use_count() > 1) link = std::make_shared<Node>(*link);
    return *link;
  }
  static Link& toward(Link& link, const auto& key) {
    Node& node = own(link);
    return key < node.entry.first ? node.left : node.right;
  }
  /// Of a key that is there. The nodes above it are then this map's own.
  Link& link_to(const auto& key) {
    Link* place = &root_;
    while ((*place)->entry.first != key) place = &toward(*place, key);
    return *place;
  }

  Link root_;
  std::size_t size_ = 0;
  std::uint64_t nodes_made_ = 0;
};

}  // namespace pmgpu::detail
