import numpy as np
import pytest
import scipy.io
import scipy.sparse
from scipy.sparse import csgraph

import pmgpu


@pytest.mark.parametrize("directed", [True, False])
def test_a_scipy_matrix_gives_scipys_answers(ns, directed):
    matrix = scipy.sparse.random(300, 300, 0.005, "csr", random_state=3)
    ns.create_graph("g", matrix, directed=directed)
    graph = ns["g"]
    assert (graph.vertices, graph.directed, graph.weighted) == (300, directed, True)
    sources = np.arange(0, 300, 50)
    hops = csgraph.dijkstra(matrix, directed, sources, unweighted=True)
    for found, wanted in zip(graph.bfs_from(sources), hops, strict=True):
        assert np.array_equal(found.depths, np.nan_to_num(wanted, posinf=found.UNREACHED))
    lengths = csgraph.dijkstra(matrix, directed, sources)
    np.testing.assert_allclose([each.distances for each in graph.sssp_from(sources)], lengths)
    assert graph.components().components == csgraph.connected_components(matrix, False)[0]
    assert graph.pagerank(tolerance=1e-9).scores.sum() == pytest.approx(1)


def test_a_matrix_means_what_it_does_to_scipy(disk):
    disk.create_graph("g", scipy.sparse.coo_array(([1.0, 2, 0], ([0, 0, 1], [1, 1, 2])), (4, 4)))
    assert disk["g"].sssp(0).distances.tolist() == [0, 3, 3, np.inf]
    disk.create_graph(
        "g", scipy.sparse.coo_array(([True, False], ([0, 1], [1, 2])), (3, 3)), replace=True
    )
    assert (disk["g"].edges, disk["g"].weighted) == (1, False)


def test_edge_arrays(disk):
    disk.create_graph("g", np.array([[-5, 2**40], [2**40, 7]]), weights=[2, 3], vertices=[9])
    assert disk["g"].ids().tolist() == [-5, 7, 9, 2**40]
    assert disk["g"].sssp(-5, on="cpu", host_memory="64M").distances.tolist() == [0, 5, np.inf, 2]
    disk.create_graph("g", (["b", "ä"], ["a", "b"]), replace=True)
    assert disk["g"].names() == ["a", "b", "ä"]
    assert disk["g"].bfs("ä").depths.tolist() == [2, 1, 0]
    with pytest.raises(KeyError, match="'c'"):
        disk["g"].bfs("c")
    with pytest.raises(TypeError, match="'budget' is no option"):
        disk["g"].bfs("a", budget=1)


@pytest.mark.parametrize(
    ("edges", "weights", "cause"),
    [
        (([0, 1], [1]), None, "of one length"),
        (([0.5], [1]), None, "not float64"),
        (([0], [1]), [np.nan], "finite"),
        ((["a", np.nan], ["b", "c"]), None, "not nan"),
        ([("a", 1), ("b", 2.0)], None, "not 2.0"),
        (np.zeros((2, 3), int), None, r"shape \(2, 3\)"),
        ((np.uint64([2**63]), [1]), None, "passes int64"),
        (scipy.sparse.eye(2, 3), None, "square"),
    ],
)
def test_wrong_edges_leave_the_old_graph(disk, edges, weights, cause):
    disk.create_graph("g", [[1, 2]])
    with pytest.raises(pmgpu.Error, match=cause):
        disk.create_graph("g", edges, weights=weights, replace=True)
    assert disk["g"].ids().tolist() == [1, 2]


@pytest.mark.filterwarnings("ignore:.*as a title or header")
def test_files_with_options(disk, tmp_path):
    (tmp_path / "roads.csv").write_text("km;from;to\n2;a;b\n3;b;c\n")
    options = {"kind": "graph", "directed": False, "weight_column": 1}
    disk.import_file("g", tmp_path / "roads.csv", **options)
    disk.export_file("g", tmp_path / "again.csv")
    disk.import_file("h", tmp_path / "again.csv", kind="graph", directed=False)
    assert disk["h"].sssp("c").distances.tolist() == [5, 3, 0]
    with pytest.raises(
        TypeError, match="'undirected' is no option for a graph; there are directed"
    ):
        disk.import_file("g", tmp_path / "roads.csv", kind="graph", undirected=True, replace=True)
    with pytest.raises(FileNotFoundError):
        disk.import_file("g", tmp_path / "missing.txt", replace=True)


def test_repeated_edges_are_kept(disk, tmp_path):
    disk.create_graph("g", (["ann"] * 3, ["bo"] * 3), weights=[100, 250, 5])
    assert (disk["g"].edges, disk["g"].repeats) == (1, 2)
    assert disk["g"].sssp("ann").distances.tolist() == [0, 5]
    disk.export_file("g", tmp_path / "g.el")
    assert (tmp_path / "g.el").read_text() == "ann bo 5\nann bo 100\nann bo 250\n"


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_a_matrix_file_means_what_it_does_to_scipy(disk, tmp_path, symmetry):
    entries = np.random.default_rng(1).integers(1, [31, 31, 250], (400, 3))
    header = f"%%MatrixMarket matrix coordinate integer {symmetry}\n30 30 400"
    np.savetxt(tmp_path / "g.mtx", entries, "%d", header=header, comments="")
    disk.import_file("g", tmp_path / "g.mtx")
    disk.export_file("g", tmp_path / "again.mtx")
    given, found = (scipy.io.mmread(tmp_path / name).toarray() for name in ("g.mtx", "again.mtx"))
    assert np.array_equal(found, given)


def test_encoding_and_comments(disk, tmp_path):
    (tmp_path / "g.txt").write_bytes("#дождь Москва\n".encode("cp1251"))
    with pytest.raises(pmgpu.Error, match=r"line 1.*encoding"):
        disk.import_file("g", tmp_path / "g.txt")
    disk.import_file("g", tmp_path / "g.txt", encoding="windows-1251", comments="none")
    assert disk["g"].names() == ["#дождь", "Москва"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_public_graphs(disk, data, expected):
    entries = [entry for entry in expected["graphs"] if entry["format"] == "mtx"]
    assert entries
    for entry in entries:
        disk.import_file("g", data / entry["file"], replace=True)
        assert disk["g"].bfs(entry["source"]).reached == entry["bfs_reached"]
        assert disk["g"].components().largest == entry["wcc_largest"]
