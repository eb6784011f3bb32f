"""Trees over the user's own functions."""

import enum
import operator
import pickle

import pytest

import asyncgp as gp

EVERY_OPERATOR = gp.Breeding(
    operators=dict.fromkeys(["crossover", "subtree", "point", "insert", "delete", "numeric"], 1)
)


def less(a: float, b: float) -> bool:
    return a < b


def scale(a: float, times: int) -> float:
    return a * times


def length(text: str) -> int:
    return len(text)


def both(a: bool, b: bool) -> bool:
    return a and b


# bool has no terminal, and str has only terminals.
SIGNATURES = {
    "less": (bool, float, float),
    "scale": (float, float, int),
    "length": (int, str),
    "both": (bool, bool, bool),
    "if_then_else": (float, bool, float, float),
}
PLAIN = {"less": less, "scale": scale, "length": length, "both": both, "if_then_else": lambda c, a, b: a if c else b}


def typed(returns=float, **settings):
    functions = [less, scale, length, both, gp.Function.conditional(returns=float)]
    usual = {"inputs": {"x": float, "word": str}, "terminals": ["it's", ""], "constants": [(-1, 1), range(3)]}
    return gp.Programs(functions, returns=returns, **usual | settings)


def type_of(node):
    if node.kind != "function":
        return {"x": float, "word": str}[node.label] if node.kind == "variable" else type(node.label)
    returns, *takes = SIGNATURES[node.label]
    assert [type_of(each) for each in node.arguments] == takes
    return returns


def depth_of(node):
    return max(map(depth_of, node.arguments), default=-1) + 1


def bred(space, count=1000):
    """Every program of a search that prefers large ones, and so presses on the limits."""
    search = gp.AskTell(gp.Objective(None, genome=space), gp.SteadyState(capacity=100, sweep=0.1), seed=1)
    for _ in range(count):
        yield (trial := search.ask()).candidate
        search.tell(trial, -trial.candidate.size)


@pytest.mark.parametrize(
    ("returns", "max_size", "max_depth"),
    [(float, 25, 17), (float, 200, 3), (bool, 3, 17), (bool, 40, 1), (bool, 30, 4), (str, 9, 9), (int, 9, 9)],
)
def test_every_bred_program_is_well_typed_and_within_its_limits(returns, max_size, max_depth):
    space = typed(returns, max_size=max_size, max_depth=max_depth, breeding=EVERY_OPERATOR)
    for program in bred(space):
        root = program.root
        assert type_of(root) is returns
        assert program.size == len(list(root.walk())) <= max_size
        assert program.depth == depth_of(root) <= max_depth


def test_a_program_computes_what_python_makes_of_its_text_and_parses_back():
    space = typed(max_size=40, breeding=EVERY_OPERATOR)
    programs = set(bred(space, 400))
    assert len(programs) > 200
    for program in programs:
        wanted = eval(str(program), PLAIN, {"x": 0.3, "word": "ab"})
        assert program(0.3, "ab") == program.function(0.3, "ab") == program(word="ab", x=0.3) == wanted
        assert str(space.parse(str(program))) == str(program)


def note(log, value):
    log.append(value)
    return value


def twice(body):
    return body() + body()


ACTING = gp.Programs(
    [
        gp.Function(note, action=True),
        gp.Function(twice, lazy=True),
        gp.Function(lambda log: log.clear(), name="clear", action=True),
        gp.Function.conditional(),
        gp.Function.conditional(bool, name="if_any"),
        gp.Function.sequence(3),
    ],
    inputs=["x"],
    constants=range(10),
    max_depth=150,
)


@pytest.mark.parametrize(
    ("text", "value", "log"),
    [
        ("do3(note(1), note(x), note(3))", 3, [1, 7, 3]),
        ("if_then_else(note(0), note(1), note(2))", 2, [0, 2]),
        ("if_then_else(note(x), note(1), note(2))", 1, [7, 1]),
        ("twice(if_any(note(x), note(2)))", 9, [2, 7]),
        ("do3(note(1), clear(), twice(twice(note(x))))", 28, [7] * 4),
    ],
)
def test_actions_run_in_order_and_only_when_asked_for(text, value, log):
    program = ACTING.parse(text)
    for _ in range(1000):  # long enough for the program to be compiled on the way
        assert (program(noted := [], 7), noted) == (value, log)
    assert (program(x=7, context=(noted := [])), noted) == (value, log)


def test_a_lone_argument_reaches_actions_and_leaves_even_if_it_is_a_tuple():
    acting = gp.Programs([operator.add, gp.Function(len, action=True)]).parse("add(len(), len())")
    plain = gp.Programs([operator.add], inputs=["x"]).parse("add(x, x)")
    assert (acting((1, 2, 3)), plain((1,)), plain(x=(1,))) == (6, (1, 1), (1, 1))


def test_the_deepest_programs_run():
    forward = gp.Function(lambda body: body(), name="forward", lazy=True)
    space = gp.Programs([forward, operator.neg], inputs=["x"], max_depth=150)
    program = space.parse("forward(" * 149 + "neg(x)" + ")" * 149)
    assert (program.depth, program(2), program.function(x=2)) == (150, -2, -2)
    assert max(each.depth for each in bred(space, 5000)) > 40


class Suit(enum.Enum):
    HEARTS = 1


@pytest.mark.parametrize(
    ("terminals", "text"),
    [
        ([Suit.HEARTS], "Suit.HEARTS"),
        ([(1, "a")], "(1, 'a')"),
        ([-1e-7], "-1e-07"),
        ([float("inf")], "inf"),
        ([None], "None"),
        ([len], "len"),
        ({"thing": object()}, "thing"),
    ],
)
def test_any_terminal_prints_and_can_seed_a_search(terminals, text):
    space = gp.Programs([gp.Function(lambda a: [a], name="box")], terminals=terminals)
    program = space.parse(f"box({text})")
    assert (str(program), program(), program.function()) == (f"box({text})", *[list(space.terminals)] * 2)
    assert gp.AskTell(gp.Objective(None, genome=space), initial=[program]).ask().candidate == program


def test_none_is_a_type_as_in_annotations():
    def rest(nothing: None) -> None:
        return nothing

    assert gp.Programs([rest], terminals=[None], returns=None).parse("rest(None)")() is None


def test_a_whole_number_stands_for_a_float_only_where_one_is_needed():
    assert str(typed().parse("scale(2, 2)")) == "scale(2.0, 2)"


def test_a_program_that_has_run_pickles():
    program = typed().parse("if_then_else(less(x, 1.0), scale(x, length(word)), -0.5)")
    assert program(0.5, "abc") == program.function(0.5, "abc") == 1.5
    copy = pickle.loads(pickle.dumps(program))
    assert (copy, copy(0.5, "abc"), copy(2.0, "")) == (program, 1.5, -0.5)


def test_a_wrong_number_of_inputs_names_the_missing_one():
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'word'"):
        typed().parse("x")(1.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scale(x, ", "cannot read"),
        ("", "cannot read"),
        ("scale(x)", "scale takes 2 argument"),
        ("scale(a=x, times=1)", "by position"),
        ("scale", "needs brackets"),
        ("scal(x, 1)", "did you mean 'scale'"),
        ("less(x, x)", "less has the wrong type"),
        ("scale(x, 1.5)", "no leaf 1.5"),
        ("scale(word, 1)", "no leaf word"),
        ("scale(x, inf)", "unknown name 'inf'"),
        ("x + 1", "unknown name"),
        ("print('no')", "unknown name 'print'"),
        pytest.param("+".join(["x"] * 3000), "cannot read", id="long"),
        pytest.param("scale(" * 300 + "x" + ", 1)" * 300, "cannot read", id="very deep"),
        pytest.param("scale(" * 18 + "x" + ", 1)" * 18, "18 deep, but max_depth is 17", id="deep"),
        (3, "must be text"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        typed().parse(text)


async def later(a):
    return a


@pytest.mark.parametrize(
    ("define", "cause"),
    [
        (lambda: gp.Programs([operator.add]), "no finite tree at all"),
        (lambda: gp.Programs([both], returns=bool), "no finite tree of type bool"),
        (lambda: gp.Programs([scale], inputs={"x": float}, returns=float), "no finite tree of type int"),
        (lambda: typed(bool, max_size=2), "smallest program has 3 nodes"),
        (lambda: typed(bool, max_depth=0), "smallest program is 1 deep"),
        (lambda: typed(max_depth=151), "max_depth must be at most 150"),
        (lambda: typed(inputs=["x"]), "the input x must state"),
        (lambda: gp.Programs([operator.add], inputs={"x": int}, returns=int), "add must state"),
        (lambda: gp.Programs([less], inputs=["less"]), "needs its own name"),
        (lambda: gp.Programs([less], inputs=["x"], terminals={"x": 1}), "needs its own name"),
        (lambda: gp.Programs([less], inputs=["class"]), "no keyword"),
        (lambda: gp.Programs([gp.Function(note, action=True)], inputs=["context"]), "named 'context'"),
        (lambda: gp.Programs([less], terminals=[object()]), "needs a name"),
        (lambda: gp.Programs([less], terminals="ab"), "terminals must be a list"),
        (lambda: gp.Programs(less, inputs=["x"]), "functions must be a list"),
        (lambda: gp.Programs(["add"], inputs=["x"]), "expected a function"),
        (lambda: gp.Function(lambda a: a), "needs a name="),
        (lambda: gp.Function(max), "give takes="),
        (lambda: gp.Function(less, takes=3), "less must take"),
        (lambda: gp.Function(less, takes=-1), "at least 0"),
        (lambda: gp.Function(max, takes=9), "at most 8"),
        (lambda: gp.Function(lambda: 0, name="f", action=True), "must take the context"),
        (lambda: gp.Function(later), "cannot await"),
        (lambda: gp.Function.conditional(less), r"if_less must take \(context\)"),
        (lambda: gp.Function.sequence(1), "steps must be at least 2"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(define, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        define()


@pytest.mark.parametrize("as_programs", [True, False])
def test_whole_constants_stay_in_their_ranges_even_from_a_seed(as_programs):
    def add(a, b):
        return a + b

    def loss(candidate):
        seen.update(node.label for node in candidate.root.walk() if node.kind == "constant")
        return -candidate(0)

    seen, settings = set(), {"constants": [range(5), range(20, 23)], "breeding": gp.Breeding(operators={"numeric": 1})}
    if as_programs:
        problem = gp.Objective(loss, genome=gp.Programs([add], inputs=["x"], **settings))
    else:
        problem = gp.Objective(loss, ["x"], primitives=["add"], **settings)
    gp.run(problem, gp.SteadyState(capacity=20), stop=gp.Stop(matings=400), seed=1, initial=["add(21, 4)"] * 10)
    assert seen == {*range(5), *range(20, 23)}
