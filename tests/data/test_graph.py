import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from askfill.core.errors import InputError
from askfill.data.graph import read_graph
from askfill.data.ids import Ids
from askfill.evaluation.fingerprint import fingerprint

EDGES = {("ann", "bob"): 1.5, ("bob", "cy"): 2.0}


def edges_of(source):
    graph = read_graph(source)
    adjacency = graph.adjacency
    assert isinstance(adjacency, sparse.csr_array)
    assert adjacency.dtype == np.float64
    assert adjacency.has_canonical_format
    assert (adjacency.data > 0).all()
    assert not adjacency.diagonal().any()
    assert not (adjacency != adjacency.T).nnz
    lines = graph.to_frame().itertuples(index=False)
    return {tuple(sorted([source, target], key=str)): weight for source, target, weight in lines}


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\nann,bob,1.5\nbob,cy,2\n",
        "Weight,To,From\n1.5,bob,ann\n2,cy,bob\n",
        "Friends, May\n\nFROM;TO;Strength\r\nann;bob;1,5\r\n\r\nbob ; cy;2\r\n",
        "ann bob 1.5\ncy bob 2\n",
        "node1\tnode2\tscore\nann\tbob\t1.5\nbob\tcy\t2\n",
        "left,right,w\nann,bob,1.5\nbob,cy,2\n",
        ",source,target,weight\n0,ann,bob,1.5\n1,bob,cy,2\n",
        "Source,Target,Type,Id,Label,Weight\nann,bob,Undirected,0,,1.5\nbob,cy,Undirected,1,,2\n",
        "source,target,weight\nann,bob,1.5\nbob,ann,1.5\ncy,bob,2\nbob,cy,2\n",
        "source,target,weight\nann,bob,1.5\nann,bob,1.5\nbob,cy,2\ncy,cy,9\nann,cy,0\n",
    ],
)
def test_forms_of_one_undirected_graph(saved, caplog, text):
    assert edges_of(saved(text)) == EDGES
    assert not caplog.records


@pytest.mark.parametrize(
    "header", ["", "a,b\n", "user,friend\n", "id_1,id_2\n", "Friends, May 2020\nfrom,to\n"]
)
def test_unweighted_edges_with_and_without_a_header(saved, header):
    assert edges_of(saved(header + "1,2\n07,7\n")) == {("1", "2"): 1, ("07", "7"): 1}


def test_numbered_ids_are_no_header(saved):
    assert len(edges_of(saved("user1,user2\nuser3,user4\n"))) == 2


def test_a_first_line_that_could_be_a_header_is_announced(saved, caplog):
    assert len(edges_of(saved("salt,lime\nrum,mint\n"))) == 2
    assert "first line" in caplog.text


def test_edges_in_memory():
    lines = [("ann", "bob", 1.5), ("cy", "bob", 2)]
    frame = pd.DataFrame(lines, columns=["source", "target", "weight"])
    indexed = frame.set_index(["source", "target"])
    for source in (lines, frame, pd.DataFrame(lines), indexed, read_graph(lines)):
        assert edges_of(source) == EDGES
    assert edges_of([(7, "a"), ("7", "b", 3)]) == {(7, "a"): 1, (7, "b"): 3}
    assert edges_of([]) == edges_of(frame[:0]) == edges_of(pd.DataFrame()) == {}


def test_a_node_outlives_its_loop_and_its_zero_weight():
    assert read_graph([(1, 1), (2, 3, 0)]).ids.labels.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "source",
    [
        [(0, 1, 3), (1, 0, 3), (1, 2, 2)],
        [(0, 1, 1), (1, 0, 3), (1, 2, 2), (2, 1, 2)],
        [(0, 1, 3), (0, 1, 1), (1, 2, 2)],
        np.array([[5, 1, 0], [3, 0, 2], [0, 0, 0]]),
        sparse.coo_matrix([[0, 3, 0], [0, 0, 2], [0, 0, 0]]),
    ],
)
def test_a_directed_graph_keeps_the_larger_weight(caplog, source):
    assert edges_of(source) == {(0, 1): 3, (1, 2): 2}
    assert caplog.text.count("made symmetric") == 1


def test_a_graph_is_placed_among_other_ids_and_keeps_its_fingerprint():
    graph = read_graph([("a", "b", 2), ("c", "a", 3)])
    before = fingerprint(graph)
    assert graph.among(Ids([*"cba"])).toarray().tolist() == [[0, 0, 3], [0, 0, 2], [3, 2, 0]]
    assert graph.among(Ids([*"xabc"])).toarray()[1].tolist() == [0, 0, 2, 3]
    assert fingerprint(graph) == before


def test_random_lines_match_a_dense_table():
    rng = np.random.default_rng(0)
    lines = rng.integers(0, [30, 30, 4], (900, 3))
    dense = np.zeros((30, 30))
    np.maximum.at(dense, (lines[:, 0], lines[:, 1]), lines[:, 2])
    dense = np.maximum(dense, dense.T) * (1 - np.eye(30))
    graph = read_graph(pd.DataFrame(lines))
    order = graph.ids.positions(range(30))
    assert np.array_equal(graph.adjacency.toarray()[np.ix_(order, order)], dense)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.lil_matrix, sparse.dia_array])
def test_every_position_of_a_matrix_is_a_node(caplog, form):
    matrix = form(np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0]], bool))
    assert edges_of(matrix) == {(0, 1): 1}
    assert len(read_graph(matrix).ids) == 3
    assert not caplog.records


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,weight\na,b,1\nb,c,-2\n", 'line 3, column "weight": the weight is -2'),
        ("source,target,weight\na,b,\n", "line 2.*the weight is missing"),
        ("source,target,weight\na,b,inf\n", "not finite"),
        ("source,target,weight\na,b,high\n", "not a number"),
        ("source,target\na,\n", "the id is missing"),
        ("source,target\n", "no edges"),
        ("source,target,distance\na,b,3\n", "small for similar"),
        ("1,2,3,4\n2,3,4,5\n", "cannot tell"),
        (",a,b\na,0,1\nb,1,0\n", "square matrix"),
    ],
)
def test_bad_files_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(saved(text))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((3, 2)), "square"),
        (sparse.eye_array(2, 3), "square"),
        (np.array([[0, np.nan], [1, 0]]), "row 0, column 1: the weight is nan"),
        (sparse.csr_array([[0, 1], [-1, 0]]), "row 1, column 0: the weight is -1"),
        (pd.DataFrame(np.ones((3, 3)) - np.eye(3)), "square matrix"),
        ([(1, 2), (3,)], "item 1"),
        ([(1, 2, None)], "missing"),
        ({1: 2}, "from a dict"),
    ],
)
def test_bad_objects_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_graph(source)
