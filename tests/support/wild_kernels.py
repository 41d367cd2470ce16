"""Random Python that parses but is seldom a good kernel, and random control flow that Python can run too."""

import enum
import functools
import math
import random

import numpy as np

from gpuasc.lang import calls
from gpuasc.lang.vocabulary import Intrinsic


class Hostile:
    """Fails at whatever is asked of it."""

    def _fail(self, *_):
        raise RuntimeError("hostile")

    __getattr__ = __eq__ = __ne__ = __bool__ = __len__ = __getitem__ = __call__ = __index__ = _fail


class Colour(enum.IntEnum):
    RED = 3


OUTSIDE = {
    "hostile": Hostile(), "table": np.arange(6).reshape(2, 3), "arrays": (np.ones(2), np.ones(2)), "pair": (1, 2.5),
    "others": [np.zeros(2), np.zeros(3)], "options": {"a": 1, 2: None}, "huge": 10**5000, "Colour": Colour,
    "partial": functools.partial(min, 1), "square": lambda x: x * x, "when": np.datetime64("2020"),
    "long": np.longdouble(1), "record": np.dtype([("config", np.uint64)]), "sqrt": math.sqrt,
}  # fmt: skip
_NUMBERS = """n n x x y z p[0] p[n] f[1] t[0] 0 1 2 -1 7 32 True 0.5 np.int8(3) np.uint64(5) np.float16(2) bfloat16(1)
    asc_get_block_idx() 2**31 2**63 -2**63 2**64-1 1e38 1e-45 -0.0 math.inf math.nan Colour.RED np.True_"""
_POINTERS = "p f t p+1 t+8 ub(8,np.int8) ub(4,np.float16) ub(2,np.int64)"
_TYPES = "np.int8 np.uint32 np.int64 np.float16 np.float32 bfloat16 int float bool p.dtype 'int16'"
_ODD = (
    """None ... 'a' b'a' '' 1j 2**64 -2**70 1e400 () [] {} (1,2) f'{n}' np np.float64 np.complex64 np.str_ np.void
    np.generic np.integer np.ndarray np.dtype np.iinfo np.finfo np.timedelta64 object type str range len min abs print
    missing k helper 'i4,i4' '(2,)i4' 'a,(' '2**99f4' PIPE_V DSB_ALL asc_get_store_atomic_config() asc_sync (-8)**0.5
    asc_sync() (lambda:1) (yield) (w:=1) [i\tfor\ti\tin\tp] 0x1"""
    + "0" * 4000
)
_ATTRIBUTES = "dtype itemsize max min eps size shape config atomic_op real T view __class__ __dict__ kind RED"
_BINARY = "+ - * / // % ** & | ^ << >> @ < <= == != > and or is in"
_CALLS = [thing for thing in vars(calls).values() if isinstance(thing, Intrinsic)]


class _Wild:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.oddness = self.random.choice([0.01, 0.05, 0.3, 0.9])

    def word(self, words):
        return self.random.choice(words.replace("\n", " ").split(" ")) or self.word(words)

    def odd(self):
        return self.random.random() < self.oddness

    def anything(self, depth):
        r, a = self.random, lambda: self.anything(depth - 1)
        if depth <= 0 or r.random() < 0.4:
            return f"({self.word(r.choice([_NUMBERS, _POINTERS, _TYPES, _ODD, ' '.join(OUTSIDE)]))})"
        return r.choice([
            lambda: f"{a()}.{self.word(_ATTRIBUTES)}",
            lambda: f"{a()}[{r.choice([a(), a(), ':', '1, 2'])}]",
            lambda: f"{a()}({', '.join(r.choice(['', '', '', '*', 'a=']) + a() for _ in range(r.randrange(3)))})",
            lambda: f"{self.word(_TYPES + ' len abs np.dtype np.iinfo np.finfo helper')}({a()})",
            lambda: f"({a()} {self.word(_BINARY)} {a()})",
            lambda: f"({self.word('- ~ + not')} {a()})",
            lambda: f"({a()} if {a()} else {a()})",
            lambda: f"{a()}.view({a()})",
        ])()  # fmt: skip

    def number(self, depth):
        r, a = self.random, lambda: self.number(depth - 1)
        if self.odd():
            return self.anything(2)
        if depth <= 0 or r.random() < 0.3:
            return f"({self.word(_NUMBERS)})"
        return r.choice([
            lambda: f"({a()} {self.word(_BINARY if self.odd() else '+ - * / < == and or')} {a()})",
            lambda: f"(int({a()}) {self.word('// % & | ^ << >>')} np.{self.word('int8 uint64')}({a()}))",
            lambda: f"({a()} < {a()} <= {a()})",
            lambda: f"({a()} in ({a()}, {a()}))",
            lambda: f"({self.word('- + not')} {a()})",
            lambda: f"{self.word('min max helper')}({a()}, {a()})",
            lambda: f"{self.word('abs int float bool np.int8 np.uint64 np.float16 bfloat16')}({a()})",
            lambda: f"({a()} if {a()} else {a()})",
        ])()  # fmt: skip

    def argument(self, kind):
        fitting = {
            "GM": "p f p+1",
            "UB": "t t+8 ub(64,np.float32)",
            "ElementType": _TYPES,
            "Barrier": "DSB_ALL",
        }
        fitting |= {"Int": "0 1 2 4 32 64 n -1 2**40", "Element": "1 n p[0]", "Number": "0 np.int32(1) f[0]"}
        fitting |= {
            f"asc_{way}_l2_cache_mode": f"asc_{way}_l2_cache_mode.NORMAL_LAST_VICTIM"
            for way in ("load", "store")
        }
        return self.number(1) if self.odd() else self.word(fitting.get(kind, "PIPE_V PIPE_MTE2 PIPE_MTE3"))

    def call(self):
        called = self.random.choices(_CALLS, [1 + len(call.forms[0].parameters) ** 2 for call in _CALLS])[0]
        form = called.forms[0] if self.random.random() < 0.5 else self.random.choice(called.forms)
        return f"{called.name}({', '.join(map(self.argument, form.parameters.values()))})"

    def statement(self, depth, in_loop):
        r, a, name = self.random, lambda: self.number(2), self.word("x y z")
        if self.odd():
            b = lambda: self.anything(2)  # noqa: E731
            return r.choice([
                f"{name} = {b()}", b(), f"{b()}[{b()}] = {b()}", f"{name}, {b()}.a = {b()}, {b()}", f"return {b()}",
                f"{name}: int", f"del {name}", f"assert {b()}, {b()}", f"for {name} in range({b()}): pass",
                f"{name} {self.word('+ ** @ <<')}= {b()}", f"*{name}, = {b()}", f"with {b()}: pass", "global g",
                f"def {name}(): pass", f"class {name}: pass", f"match {b()}:\n    case 1: pass", f"while {b()}: break",
            ]).split("\n")  # fmt: skip
        if depth and r.random() < 0.4:
            head = r.choice([f"if {a()}:", f"while {a()}:", f"for {name} in range(int({a()}) % 3):"])
            lines = [head, *self.block(depth - 1, in_loop or head[0] != "i")]
            return (
                [*lines, "else:", *self.block(depth - 1, in_loop)]
                if head[0] == "i" and r.random() < 0.5
                else lines
            )
        return [r.choice([
            f"{name} = {a()}", f"{name} {self.word('+ - *')}= {a()}", f"f[n] = {a()}", f"x, y = {a()}, {a()}",
            self.call(), self.call(), f"if {a()}: {self.word('break continue') if in_loop else 'return'}",
        ])]  # fmt: skip

    def block(self, depth, in_loop=False):
        count = self.random.randint(1, 3)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, in_loop)]


def wild_kernel(seed):
    """Defines k(p, f, n), for an int32 buffer, a float32 buffer and an integer. It needs the names of OUTSIDE."""
    wild = _Wild(seed)
    default, result = wild.word("1 None 0.5 pair"), wild.word("x x 1 None")
    helper = f"def helper(x, y={default}):\n    if x: return y\n    return {result}"
    start = "    t, x, y, z = ub(64, np.int32), 0, n, 1"
    return "\n".join([helper, "@kernel", "def k(p, f, n):", start, *wild.block(2)])


def tangled_function(seed):
    """Defines tangled(n), which gives an int64. Its names start as literals and meet on many paths."""
    r, names = random.Random(seed), "abcd"

    def value():
        mixed = f"({r.choice(names)} * 3 + {r.choice(names)} + n) % 101"
        return r.choice([mixed, mixed, r.choice(names), str(r.randrange(9)), f"int({mixed})"])

    def block(depth, in_loop):
        for _ in range(r.randint(1, 3)):
            test, kind = (
                f"({r.choice(names)} + {r.choice(['n', '1'])}) % {r.randint(2, 4)}",
                r.randrange(4 + 4 * bool(depth)),
            )
            if kind < 3:
                lines = [f"{r.choice(names)} = {value()}"]
            elif kind == 3:
                lines = [f"if not {test}: {r.choice(['break', 'continue']) if in_loop else 'return a + b'}"]
            elif kind < 6:
                lines = [f"if {test}:", *block(depth - 1, in_loop)]
                lines += ["else:", *block(depth - 1, in_loop)] * r.randrange(2)
            elif kind == 6:
                lines = [f"for {r.choice('a_')} in range({test}):", *block(depth - 1, True)]
            else:
                left = f"left{depth}"
                lines = [f"{left} = 3", f"while {r.choice(['True', test])}:", f"    {left} -= 1"]
                lines += [f"    if {left} < 0: break", *block(depth - 1, True)]
            yield from (f"    {line}" for line in lines)

    body = ["    a, b, c, d = 1, 2, n, 4", *block(3, False), *block(3, False)]
    return "\n".join(["def tangled(n):", *body, "    return a + 101 * (b + 101 * (c + 101 * d))"])


def _nested(depth, head):
    return "".join(f"{' ' * level}{head}\n" for level in range(depth)) + " " * depth + "p[0] += 1"


# Bodies of k(p, n) that nest as deeply as asked.
DEEP = {
    "sum": lambda depth: "p[0] = n" + " + n" * depth,
    "and": lambda depth: "p[0] = n" + " and p[0]" * depth,
    "chain": lambda depth: "p[0] = n" + " <= p[0]" * depth,
    "choice": lambda depth: "p[0] = " + "p[0] if n else " * depth + "0",
    "negation": lambda depth: "p[0] = " + "-" * depth + "n",
    "assert": lambda depth: "assert n, n" + " + n" * depth,
    "unsupported": lambda depth: "[n" + " + n" * depth + "]",
    "elif": lambda depth: "if n == 0: pass\n" + "elif n < p[0]: p[0] = 1\n" * depth,
    "plain elif": lambda depth: "if n == 0: pass\n" + "elif n < 0: p[0] = 1\n" * depth,
    "if": lambda depth: _nested(depth, "if n:"),
    "for": lambda depth: _nested(depth, "for _ in range(n):"),
}
