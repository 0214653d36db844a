#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/namespace.hpp>

#include "base/os/file.hpp"

namespace pmgpu::bench {

/// Room for one object of a case's, gone afterwards. In a folder it is a namespace in a file with
/// no name, which even a kill removes. Anything else must be a namespace already, and is added to.
class Workspace {
 public:
  /// cuFile takes only a file that has a name, so one can be kept until drop_name().
  enum class Name : bool { none, kept };

  explicit Workspace(const std::filesystem::path& place, Name name = Name::none,
                     const CreateOptions& options = {});
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] Namespace& ns() { return ns_; }
  /// By which another process opens it.
  [[nodiscard]] const std::string& path() const { return path_; }
  /// A name that the namespace did not hold.
  [[nodiscard]] const std::string& object() const { return object_; }
  /// Empty where the file system states no limit.
  [[nodiscard]] std::optional<std::uint64_t> free_space() const;
  /// Gives both the same object(), which neither holds yet.
  void agree_with(Workspace& other);
  /// Copies it from one that agrees, unless it is here already.
  void copy_from(const Workspace& other);
  /// Adds a device in a file with no name, and returns its path.
  std::string attach(const std::filesystem::path& folder, std::uint64_t size);
  void drop_name() { name_.reset(); }
  /// Throws Errc::path_unavailable, which skips the case.
  void require_on_disk() const;
  /// So that the next reader starts cold.
  void drop_page_cache() const;

 private:
  detail::File make_file(const std::filesystem::path& folder, Name name);

  std::filesystem::path place_;
  std::shared_ptr<void> name_;  // removes the name
  std::optional<detail::File> file_;
  std::vector<detail::File> devices_;
  std::string path_;
  Namespace ns_;
  std::string object_ = "pmgpu-bench";
};

/// Returns `place`, or skips a case that needs whole namespaces if that is no folder.
std::string own_folder(const std::string& place);

}  // namespace pmgpu::bench
