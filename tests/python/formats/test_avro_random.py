"""Random schemas and values, against fastavro in both directions."""

import datetime as dt
import decimal
import itertools
import random
import struct
import uuid
from unittest.mock import ANY

import fastavro
import pytest

from support.codecs import from_avro, record, rows_of, to_avro

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def integer(chance, bits):
    size = chance.choice([1, 7, 8, bits // 2, bits])
    edges = [-(2 ** (size - 1)), 2 ** (size - 1) - 1]
    return chance.choice([*edges, chance.randint(*edges)])


def text(chance):
    letters = chance.choice(["abc", 'a"\\\n\0é€😀'])
    return "".join(chance.choices(letters, k=chance.choice([0, 1, 5, 31, 32, 33, 200])))


def real(chance, code):
    number = struct.unpack(code, chance.randbytes(struct.calcsize(code)))[0]
    return chance.choice([0.0, -0.0, 1.5, float("-inf"), number if number == number else 1.0])


def moment(chance, microseconds):
    return EPOCH + dt.timedelta(microseconds=integer(chance, 56) // microseconds * microseconds)


SCALARS = {
    ("boolean", None): lambda chance: chance.random() < 0.5,
    ("int", None): lambda chance: integer(chance, 32),
    ("long", None): lambda chance: integer(chance, 64),
    ("float", None): lambda chance: real(chance, "f"),
    ("double", None): lambda chance: real(chance, "d"),
    ("bytes", None): lambda chance: chance.randbytes(chance.choice([0, 1, 2, 40])),
    ("string", None): text,
    ("string", "uuid"): lambda chance: str(uuid.UUID(int=chance.getrandbits(128))),
    ("int", "date"): lambda chance: moment(chance, 1).date(),
    ("int", "time-millis"): lambda chance: moment(chance, 1000).time(),
    ("long", "time-micros"): lambda chance: moment(chance, 1).time(),
    ("long", "timestamp-millis"): lambda chance: moment(chance, 1000),
    ("long", "timestamp-micros"): lambda chance: moment(chance, 1),
    ("long", "local-timestamp-micros"): lambda chance: moment(chance, 1).replace(tzinfo=None),
}


class Types:
    """Each method gives a branch's name, its schema, and a function that draws a value: once as
    fastavro takes it, and once as a read should show it."""

    def __init__(self, chance):
        self.chance = chance
        self.numbers = itertools.count()
        self.defined = []

    def any(self, depth, *, in_union=False):
        makers = [self.scalar] * 4 + [self.decimal, self.enum, self.fixed, self.reference]
        if depth:
            makers += [self.record, self.array, self.map] * 2 + [self.union] * 3 * (not in_union)
        return self.chance.choice(makers)(depth - 1)

    def same(self, name, schema, draw):
        return name, schema, lambda: (draw(),) * 2

    def named(self, kind, **attributes):
        name = f"T{next(self.numbers)}"
        return name, {"type": kind, "name": name, **attributes}

    def define(self, made):
        self.defined.append(made)
        return made

    def reference(self, depth):
        if not self.defined:
            return self.scalar(depth)
        name, _, draw = self.chance.choice(self.defined)
        return name, name, draw

    def scalar(self, _):
        (kind, logical), draw = self.chance.choice(list(SCALARS.items()))
        schema = {"type": kind, "logicalType": logical} if logical else kind
        return self.same(kind, schema, lambda: draw(self.chance))

    def decimal(self, _):
        precision = self.chance.choice([1, 9, 19, 38, 39, 76, 120])
        scale = self.chance.randint(0, precision)
        schema = {"logicalType": "decimal", "precision": precision, "scale": scale}
        name, schema = self.chance.choice(
            [("bytes", schema | {"type": "bytes"}), self.named("fixed", size=51, **schema)]
        )

        def draw():
            largest = 10 ** self.chance.choice([1, precision]) - 1
            digits = self.chance.choice([largest, -largest, self.chance.randint(-largest, largest)])
            number = decimal.Decimal(f"{digits}e-{scale}")
            return number, number if precision <= 38 else format(number, "f")

        return name, schema, draw

    def enum(self, _):
        symbols = [f"S{number}" for number in range(self.chance.choice([1, 3, 100]))]
        named = self.named("enum", symbols=symbols)
        return self.define(self.same(*named, lambda: self.chance.choice(symbols)))

    def fixed(self, _):
        size = self.chance.choice([0, 1, 16, 40])
        named = self.named("fixed", size=size)
        return self.define(self.same(*named, lambda: self.chance.randbytes(size)))

    def record(self, depth, width=3):
        fields = {f"f{i}": self.any(depth) for i in range(self.chance.randint(width // 2, width))}
        name = f"T{next(self.numbers)}"
        schema = record(name=name, **{key: made[1] for key, made in fields.items()})
        return self.define((name, schema, lambda: _dicts({k: v[2]() for k, v in fields.items()})))

    def array(self, depth):
        _, items, draw_item = self.any(depth)

        def draw():
            pairs = [draw_item() for _ in range(self.chance.randrange(4))]
            return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

        return "array", {"type": "array", "items": items}, draw

    def map(self, depth):
        _, values, draw_value = self.any(depth)

        def draw():
            return _dicts(
                {text(self.chance): draw_value() for _ in range(self.chance.randrange(4))}
            )

        return "map", {"type": "map", "values": values}, draw

    def union(self, depth):
        branches = {}
        for _ in range(self.chance.choice([1, 1, 2, 4])):
            known = len(self.defined)
            name, *rest = self.any(depth, in_union=True)
            if branches.setdefault(name, rest) is not rest:
                del self.defined[known:]
        schemas = [schema for schema, _ in branches.values()]
        nullable = self.chance.random() < 0.7
        if nullable:
            schemas.insert(self.chance.randint(0, len(schemas)), "null")

        def draw():
            if nullable and self.chance.random() < 0.4:
                return None, None
            name = self.chance.choice(list(branches))
            datum, shown = branches[name][1]()
            return (name, datum), (
                dict.fromkeys(branches) | {name: shown} if len(branches) > 1 else shown
            )

        return "union", schemas, draw


def _dicts(pairs):
    return tuple({key: pair[side] for key, pair in pairs.items()} for side in (0, 1))


def sample(seed):
    """A schema that recurs, so that each type is also seen as JSON text; payloads; their rows."""
    chance = random.Random(seed)
    name, schema, draw = Types(chance).record(3, width=16)
    schema["fields"].append({"name": "again", "type": ["null", name]})
    parsed = fastavro.parse_schema(schema)
    payloads, rows = [], []
    for _ in range(40):
        datum, shown = draw()
        again = chance.choice([None, (name, draw()[0] | {"again": None})])
        payloads.append(to_avro(parsed, datum | {"again": again}))
        rows.append(shown | {"again": ANY if again else None})
    return schema, payloads, rows


@pytest.mark.parametrize("seed", range(24))
def test_we_read_what_fastavro_wrote_and_it_reads_that_written_back(codec, seed):
    schema, payloads, rows = sample(seed)
    table = codec.read(schema, payloads)
    table.validate(full=True)
    assert rows_of(table) == rows

    parsed = fastavro.parse_schema(schema)
    frame = table if seed % 3 == 0 else codec.read(schema, payloads, ["pandas", "polars"][seed % 2])
    for ours, theirs in zip(codec.write(frame, schema), payloads, strict=True):
        again, first = (from_avro(parsed, each, return_named_type=True) for each in (ours, theirs))
        assert repr(again) == repr(first)


@pytest.mark.parametrize("seed", range(6))
def test_a_payload_cut_anywhere_leaves_nothing_in_the_rows_around_it(codec, seed):
    schema, payloads, rows = sample(seed)
    chance = random.Random(seed)
    mixed = [each for whole in payloads for each in (whole[: chance.randrange(len(whole))], whole)]
    outcomes = codec.outcomes(schema, mixed)
    assert outcomes[1::2] == rows
    assert all("cut short" in reason for reason in outcomes[::2])
