"""Random kernels in which no order of cores can show: each writes its own row, and shares only integer sums."""

import random

INTEGERS = ["np.int8", "np.uint8", "np.int16", "np.uint16", "np.int32", "np.uint32", "np.int64", "np.uint64"]
FLOATS = ["np.float16", "bfloat16", "np.float32"]
ROW = 16
PARAMETERS = "ints, floats, shared, data"


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def pick(self, *makers):
        return self.random.choice(makers)()

    def integer(self, depth):
        r, a, b = self.random, lambda: self.integer(depth - 1), lambda: self.number(depth - 1)
        if depth == 0:
            return r.choice(["me", "i0", "i1", "i2", "i0", "i1", f"data[(me + {r.randrange(99)}) % 64]"])
        return self.pick(
            lambda: f"({a()} {r.choice(['+', '-', '*', '&', '|', '^'])} {a()})",
            lambda: (
                f"({a()} {r.choice(['+', '*', '^', '%', '//'])} {r.choice([1, 3, 127, 255, 70000, 2**40])})"
            ),
            lambda: f"({a()} {r.choice(['//', '%'])} ({a()} | 1))",
            lambda: f"({a()} {r.choice(['<<', '>>'])} {a()} % 70)",
            lambda: f"{r.choice(['-', '~', 'abs'])}({a()})",
            lambda: f"{r.choice(INTEGERS)}({b()})",
            lambda: f"{r.choice(['min', 'max', 'mix'])}({a()}, {a()})",
            lambda: f"({a()} if {self.test(depth - 1)} else {a()})",
            lambda: f"({a()} {r.choice(['and', 'or'])} {a()})",
            lambda: f"({self.test(depth - 1)} + {a()})",
            lambda: f"tile[{a()} & 7]",
            lambda: f"asc_atomic_{r.choice(['add', 'xor', 'max', 'exch'])}(row + ({a()} & 15), {a()})",
            a,
        )

    def real(self, depth):
        r, a, b = self.random, lambda: self.real(depth - 1), lambda: self.number(depth - 1)
        if depth == 0:
            return r.choice(["f0", "f1", "np.float32(me)"])
        return self.pick(
            lambda: f"({a()} {r.choice('+-*/')} {b()})",
            lambda: f"({r.choice([0.1, -2.5, 1e-40, 3e38])} {r.choice('+*/')} {a()})",
            lambda: f"{r.choice(['-', 'abs'])}({a()})",
            lambda: f"{r.choice(FLOATS)}({b()})",
            lambda: f"{r.choice(['min', 'max'])}({a()}, {b()})",
            lambda: f"np.int32({self.integer(depth - 1)}).view(np.float32)",
            lambda: f"({a()} if {self.test(depth - 1)} else {b()})",
        )

    def number(self, depth):
        return self.random.choice([self.integer, self.integer, self.real])(depth)

    def test(self, depth):
        r = self.random
        if depth and r.random() < 0.4:
            return f"({r.choice(['', 'not '])}{self.test(depth - 1)} {r.choice(['and', 'or'])} {self.test(depth - 1)})"
        return f"({self.number(depth)} {r.choice(['<', '<=', '==', '!=', '>'])} {self.number(depth)})"

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.random.randint(2, 4)) for line in self.statement(depth, in_loop)]
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        r = self.random
        kind = r.randrange(11 if depth else 7)
        if kind < 6:
            return [
                self.pick(
                    lambda: f"i{r.randrange(3)} {r.choice(['=', '+=', '^='])} {self.integer(2)}",
                    lambda: f"f{r.randrange(2)} = {self.real(2)}",
                    lambda: f"row[{r.randrange(ROW)}] += {self.integer(3)}",
                    lambda: f"floats[me * {ROW} + {r.randrange(ROW)}] = {self.real(3)}",
                    lambda: f"tile[{self.integer(1)} & 7] = {self.integer(2)}",
                    lambda: f"asc_atomic_add(shared + ({self.integer(1)} & 7), {self.integer(2)})",
                    lambda: "asc_set_atomic_add_int32(); asc_copy_ub2gm(shared, tile, 32)",
                )
            ]
        if kind == 6:
            return [f"if {self.test(1)}: {r.choice(['break', 'continue']) if in_loop else 'i0, i1 = i1, i0'}"]
        if kind < 9:
            return [
                f"if {self.test(1)}:",
                *self.block(depth - 1, in_loop),
                "else:",
                *self.block(depth - 1, in_loop),
            ]
        self.loops += 1
        name, bound = f"n{self.loops}", f"np.int64({self.integer(1)} & 3)"
        if kind == 9:
            return [f"for {name} in range({bound}):", f"    i2 += {name}", *self.block(depth - 1, True)]
        return [f"{name} = {bound}", f"while {name} > 0:", f"    {name} -= 1", *self.block(depth - 1, True)]


def random_kernel(seed):
    writer = Writer(seed)
    body = [line for _ in range(2) for line in writer.block(2, False)]
    return "\n".join(
        [
            "def mix(a, b):\n    if a > b:\n        return a - b\n    return b * 3",
            f"@kernel\ndef k({PARAMETERS}):",
            f"    me = asc_get_block_idx()\n    row, tile = ints + me * {ROW}, ub(8, np.int32)",
            "    i0, i1, i2 = data[me], np.int32(data[me]), np.uint8(me)\n    f0, f1 = np.float32(i1), np.float16(me)",
            *body,
            "    row[0] ^= np.int64(i0) + np.int64(i1) + np.int64(i2)",
        ]
    )
