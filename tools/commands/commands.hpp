#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <string>

#include <pmgpu/keyed_store.hpp>
#include <pmgpu/log.hpp>

#include "tools/cli.hpp"
#include "tools/command_line/arguments.hpp"

namespace pmgpu::detail {

using Json = nlohmann::ordered_json;

/// A command's answer, for scripts and for people.
struct Report {
  Json json = Json::object();
  std::string text;
  int status = kExitDone;
  /// For numbers that have more digits than `json` could hold.
  bool text_is_json = false;
};

Report run_create(const Arguments& args, const Console& console);
Report run_info(const Arguments& args, const Console& console);
Report run_ls(const Arguments& args, const Console& console);
Report run_rm(const Arguments& args, const Console& console);
Report run_mv(const Arguments& args, const Console& console);
Report run_snapshot_create(const Arguments& args, const Console& console);
Report run_snapshot_ls(const Arguments& args, const Console& console);
Report run_snapshot_restore(const Arguments& args, const Console& console);
Report run_snapshot_rm(const Arguments& args, const Console& console);
Report run_attach(const Arguments& args, const Console& console);
Report run_detach(const Arguments& args, const Console& console);
Report run_place(const Arguments& args, const Console& console);
Report run_check(const Arguments& args, const Console& console);
Report run_copy(const Arguments& args, const Console& console);
Report run_resize(const Arguments& args, const Console& console);
Report run_compact(const Arguments& args, const Console& console);
Report run_destroy(const Arguments& args, const Console& console);
Report run_doctor(const Arguments& args, const Console& console);
Report run_device_list(const Arguments& args, const Console& console);
Report run_device_create(const Arguments& args, const Console& console);
Report run_device_destroy(const Arguments& args, const Console& console);
Report run_completion(const Arguments& args, const Console& console);
Report run_manual(const Arguments& args, const Console& console);
Report run_import(const Arguments& args, const Console& console);
Report run_generate(const Arguments& args, const Console& console);
Report run_export(const Arguments& args, const Console& console);
Report run_bfs(const Arguments& args, const Console& console);
Report run_sssp(const Arguments& args, const Console& console);
Report run_pagerank(const Arguments& args, const Console& console);
Report run_components(const Arguments& args, const Console& console);
Report run_query(const Arguments& args, const Console& console);

/// The namespace, or the snapshot of it that was named.
Namespace open_reader(const Arguments& args);
/// Passes on what opening `ns` found.
Namespace with_warnings(Namespace ns, const Console& console);

/// Stores and describes what `prepare` gives. A namespace that exists is claimed before that, so
/// that a second writer shows before the long work; a missing one is made as late as possible.
Report store_object(const Arguments& args, const Console& console,
                    const std::function<Prepared(const Destination&)>& prepare);

[[noreturn]] void fail_without_replace(const std::string& name, const std::string& ns);

/// Says what was passed over, and raises the status for what could not be read.
void add_skipped(const std::vector<Skipped>& all, std::string_view how, const Console& console,
                 Report& report);

/// Adds `devices` to `json`, and returns a line for each.
std::string describe_devices(const NamespaceInfo& info, Json& json);

Report describe_inventory(const Inventory& inventory);

/// What the completion scripts ask. The answer's first line says whether files or folders fit, and
/// the others are words. bash replaces only the `tail` of a word, and needs them quoted.
std::string complete_line(std::string_view line, std::optional<std::string_view> tail = {});

/// Adds a graph's keys to `json`, and returns them in words.
std::string describe_graph(const Graph& graph, Json& json);

/// The same for a table, and for an array.
std::string describe_table(const Table& table, Json& json);
std::string describe_log(const Log& log, Json& json);
std::string describe_keyed_store(const KeyedStore& store, Json& json);
std::string describe_array(const Array& array, Json& json);

/// An id as a number, and a name as a string.
Json vertex_json(const Graph& graph, VertexId id);
/// The same for people.
std::string vertex_text(const Graph& graph, VertexId id);

/// Adds the keys for where it ran, and returns the line.
std::string describe_placement(const Placement& placement, Json& json);
/// The same for how it reached the data.
std::string describe_path(const PathChoice& choice, Json& json);
/// The same for what it took.
std::string describe_cost(double seconds, double setup_seconds, std::uint64_t bytes_read,
                          Json& json);

/// Safe on a terminal too: all but plain ASCII is escaped, and what is not UTF-8 is replaced.
std::string to_text(const Json& json);
/// What --json prints for a failure.
Json failure_json(Errc code, const std::string& message);

}  // namespace pmgpu::detail
