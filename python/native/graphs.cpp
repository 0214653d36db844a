#include <pmgpu/bfs.hpp>
#include <pmgpu/components.hpp>
#include <pmgpu/graph_writer.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/sssp.hpp>

#include "base/os/temp_folder.hpp"
#include "graph/algorithms/iterations.hpp"
#include "graph/build/array_builder.hpp"
#include "native/bindings.hpp"

namespace pmgpu::python {
namespace {

/// Names are any bytes.
nb::object decoded_name(const std::string& name) {
  return nb::steal(PyUnicode_DecodeUTF8(name.data(), std::ssize(name), "surrogateescape"));
}

void bind_stored_graph(nb::module_& module) {
  using Self = Owned<Graph>;
  bind_owned<Graph>(module, "Graph")
      .def_static(
          "open",
          [](const Owned<Namespace>& ns, std::string_view name) { return Self::make(*ns, name); },
          WithoutGil())
      .def_prop_ro("vertices", [](const Self& self) { return self->vertices(); })
      .def_prop_ro("edges", [](const Self& self) { return self->edges(); })
      .def_prop_ro("repeats", [](const Self& self) { return self->repeats(); })
      .def_prop_ro("directed", [](const Self& self) { return self->directed(); })
      .def_prop_ro("weighted", [](const Self& self) { return self->weighted(); })
      .def_prop_ro("named", [](const Self& self) { return self->named(); })
      .def("ids",
           [](const Self& self) { return to_numpy(interruptibly([&] { return self->ids(); })); })
      .def("names",
           [](const Self& self) {
             nb::typed<nb::list, nb::str> names;
             for (const std::string& name : interruptibly([&] { return self->names(); }))
               names.append(decoded_name(name));
             return names;
           })
      .def("find", [](const Self& self, const nb::bytes& name) {
        const std::string_view wanted(name.c_str(), name.size());
        return interruptibly([&] { return self->find(wanted); });
      });
}

void bind_graph_writer(nb::module_& module) {
  using Self = Owned<GraphWriter>;
  using Names = std::vector<nb::bytes>;
  bind_owned<GraphWriter>(module, "GraphWriter")
      .def_static(
          "open",
          [](bool directed, const RunOptions& run, const std::filesystem::path& temp_dir,
             const std::filesystem::path& ns) {
            return Self::make(GraphWriterOptions{.directed = directed,
                                                 .temp_dir = temp_folder(temp_dir, ns),
                                                 .progress = polling_progress(),
                                                 .context = Context(run)});
          },
          WithoutGil())
      .def("add_vertices",
           [](const Self& self, const VectorIn<VertexId>& ids) {
             interruptibly([&] { self->add_vertices(span_of(ids)); });
           })
      .def("add_edges",
           [](const Self& self, const VectorIn<VertexId>& sources,
              const VectorIn<VertexId>& targets, const VectorIn<double>& weights) {
             interruptibly(
                 [&] { self->add_edges(span_of(sources), span_of(targets), span_of(weights)); });
           })
      .def("add_named_vertices",
           [](const Self& self, const Names& names) {
             interruptibly([&, views = views_of(names)] { self->add_named_vertices(views); });
           })
      .def("add_named_edges",
           [](const Self& self, const Names& sources, const Names& targets,
              const VectorIn<double>& weights) {
             interruptibly([&, from = views_of(sources), to = views_of(targets)] {
               self->add_named_edges(from, to, span_of(weights));
             });
           })
      .def("write",
           [](const Self& self, const Owned<Transaction>& transaction, std::string_view name) {
             interruptibly([&] { self->write(*transaction, name); });
           });
}

void bind_create_graph(nb::module_& module) {
  nb::class_<NumberList>(module, "NumberList")
      .def_static("of", [](std::uintptr_t address, std::uint64_t count, std::string_view dtype,
                           std::uint64_t stride) {
        return NumberList{bytes_at(address, 0).data(), count,
                          enum_named(dtype, Dtype::boolean, Dtype::float64, "element type"),
                          stride};
      });
  module.def("create_graph",
             [](const Owned<Transaction>& transaction, std::string_view name,
                const NumberList& sources, const NumberList& targets, const NumberList& weights,
                const NumberList& vertices, bool directed, const RunOptions& run,
                const std::filesystem::path& temp_dir, const std::filesystem::path& ns) {
               interruptibly([&] {
                 detail::create_graph(
                     *transaction, name, {sources, targets, weights}, vertices,
                     {directed, run, temp_folder(temp_dir, ns), polling_progress()});
               });
             });
}

template <class Algorithm, class Value>
nb::class_<Owner<Algorithm>> bind_algorithm(nb::module_& module, const char* name,
                                            void (Algorithm::*into)(std::span<Value>) const) {
  using Self = Owned<Algorithm>;
  auto bound = bind_owned<Algorithm>(module, name);
  bound
      .def_static("open",
                  [](const Owned<Graph>& graph, const RunOptions& options) {
                    return interruptibly([&] { return Self::make(*graph, options); });
                  })
      .def("values_into",
           [into](const Self& self, std::uintptr_t address, std::uint64_t count) {
             const std::span target(reinterpret_cast<Value*>(bytes_at(address, 0).data()), count);
             interruptibly([&] { ((*self).*into)(target); });
           })
      .def("where", [](const Self& self) { return where_of(self->placement(), self->path()); });
  return bound;
}

auto run_pagerank(const Owned<PageRank>& self, double damping,
                  std::optional<std::uint32_t> iterations, std::optional<double> tolerance) {
  const PageRankSummary summary = interruptibly(
      [&] { return self->run({damping, iterations, tolerance, polling_progress()}); });
  return std::tuple(summary.iterations, summary.change, summary.bytes_read);
}

void bind_algorithms(nb::module_& module) {
  bind_algorithm(module, "Bfs", &Bfs::depths_into)
      .def("run", [](const Owned<Bfs>& self, VertexId source) {
        const BfsSummary summary = interruptibly([&] { return self->run(source); });
        return std::tuple(summary.reached, summary.max_depth, summary.bytes_read);
      });
  bind_algorithm(module, "Sssp", &Sssp::distances_into)
      .def("run", [](const Owned<Sssp>& self, VertexId source) {
        const SsspSummary summary = interruptibly([&] { return self->run(source); });
        return std::tuple(summary.reached, summary.max_distance, summary.bytes_read);
      });
  bind_algorithm(module, "Components", &Components::labels_into)
      .def("run", [](const Owned<Components>& self) {
        const ComponentsSummary summary = interruptibly([&] { return self->run(); });
        return std::tuple(summary.components, summary.largest, summary.bytes_read);
      });
  bind_algorithm(module, "PageRank", &PageRank::scores_into)
      .def("run", &run_pagerank)
      .def_static("most_iterations", [](double damping, std::optional<std::uint32_t> iterations,
                                        std::optional<double> tolerance) {
        return most_iterations({damping, iterations, tolerance});
      });
}

}  // namespace

void bind_graphs(nb::module_& module) {
  for (const auto bind : {bind_stored_graph, bind_graph_writer, bind_create_graph, bind_algorithms})
    bind(module);
}

}  // namespace pmgpu::python
