"""Random schemas and values, against Google's protobuf in both directions."""

import itertools
import random
import struct
from unittest.mock import ANY

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError

from support.codecs import rows_of

KEYS = [f"{kind}{bits}" for kind in ("int", "uint", "sint", "fixed", "sfixed") for bits in (32, 64)]
KEYS += ["bool", "string"]
DEFAULTS = {"string": '"é"', "bytes": r'"\377"', "bool": "true", "E": "B", "sint64": "-5"}
DEFAULTS |= {"double": "-inf", "float": "1.5", "int32": "-1", "fixed32": "7"}
HEADERS = ['syntax = "proto2";', 'syntax = "proto3";', 'edition = "2023";']


def random_schema(chance, header):
    """M holds N1 or N2 and N1 holds N2, so only M recurs."""
    proto2, proto3 = "proto2" in header, "proto3" in header
    names = (f"f{number}" for number in itertools.count())

    def message(name, others, width):
        kinds = [*KEYS, "double", "float", "bytes", "E", "E", *others * 3]
        numbers = iter(chance.sample([*range(1, 70), 2047, 2048, 2**29 - 1], 60))
        lines = []

        def declare(kind, options=""):
            return f"{kind} {next(names)} = {next(numbers)}{options};"

        for kind in chance.choices(kinds, k=width):
            match chance.choice(["plain", "plain", "optional", "repeated", "map", "oneof"]):
                case "repeated":
                    packs = kind not in ("string", "bytes", *others) and (proto2 or proto3)
                    packed = f" [packed = {chance.choice(['true', 'false'])}]" if packs else ""
                    lines.append(declare(f"repeated {kind}", packed))
                case "map":
                    lines.append(declare(f"map<{chance.choice(KEYS)}, {kind}>"))
                case "oneof":
                    members = " ".join(declare(each) for each in [kind, *chance.sample(kinds, 2)])
                    lines.append(f"oneof {next(names)} {{ {members} }}")
                case "optional" if kind in DEFAULTS and not proto3:
                    lines.append(
                        declare("optional " * proto2 + kind, f" [default = {DEFAULTS[kind]}]")
                    )
                case "optional" if kind in others and not (proto2 or proto3):
                    lines.append(declare(kind, " [features.message_encoding = DELIMITED]"))
                case label:
                    optional = proto2 or (proto3 and label == "optional")
                    lines.append(declare("optional " * optional + kind))
        if proto2:
            label = chance.choice(["optional", "repeated"])
            lines.append(f"{label} group G = {next(numbers)} {{ optional int32 x = 1; }}")
        if name == "M":
            lines.append(f"{'optional ' * proto2}M again = {next(numbers)};")
        return f"message {name} {{\n" + "\n".join(lines) + "\n}"

    parts = [message("M", ["N1", "N2"], 16), message("N1", ["N2"], 4), message("N2", [], 3)]
    return "\n".join([header, "enum E { A = 0; B = 1; C = -7; }", *parts])


def is_map(field):
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def random_scalar(chance, field):
    match field.cpp_type:
        case Field.CPPTYPE_STRING:
            text = "".join(chance.choices('ab"\0é😀', k=chance.choice([0, 1, 9, 33, 150])))
            return text if field.type == Field.TYPE_STRING else text.encode("utf-16")
        case Field.CPPTYPE_BOOL:
            return chance.random() < 0.5
        case Field.CPPTYPE_ENUM:
            return chance.choice([0, 1, -7] + [99] * (not field.enum_type.is_closed))
        case Field.CPPTYPE_FLOAT | Field.CPPTYPE_DOUBLE:
            code = "f" if field.cpp_type == Field.CPPTYPE_FLOAT else "d"
            number = struct.unpack(code, chance.randbytes(struct.calcsize(code)))[0]
            return chance.choice([0.0, -0.0, float("inf"), number if number == number else 1.0])
    bits = 32 if field.cpp_type in (Field.CPPTYPE_INT32, Field.CPPTYPE_UINT32) else 64
    low = -(2 ** (bits - 1)) if field.cpp_type in (Field.CPPTYPE_INT32, Field.CPPTYPE_INT64) else 0
    high = low + 2**bits - 1
    return chance.choice([0, 1, 128, low, high, chance.randint(low, high)])


def fill(chance, message):
    message.SetInParent()
    for field in message.DESCRIPTOR.fields:
        if chance.random() < 0.5:
            continue
        held = getattr(message, field.name)
        for _ in range(chance.randrange(4) if field.is_repeated else 1):
            if is_map(field):
                keys, values = field.message_type.fields
                key = chance.choice([random_scalar(chance, keys), keys.default_value])
                if values.message_type:
                    fill(chance, held[key])
                else:
                    held[key] = random_scalar(chance, values)
            elif field.message_type:
                fill(chance, held.add() if field.is_repeated else held)
            elif field.is_repeated:
                held.append(random_scalar(chance, field))
            else:
                setattr(message, field.name, random_scalar(chance, field))
    return message


def shown(message, *, recurring=False):
    """As a read should show it. Unless `recurring`, anything stands for its JSON text."""

    def one(field, value):
        if field.name == "again" and not recurring:
            return ANY
        if field.message_type:
            return shown(value, recurring=recurring)
        if field.enum_type:
            known = field.enum_type.values_by_number
            return known[value].name if value in known else str(value)
        return value

    def whole(field):
        held = getattr(message, field.name)
        if is_map(field):
            return {key: one(field.message_type.fields[1], held[key]) for key in sorted(held)}
        if field.is_repeated:
            return [one(field, item) for item in held]
        is_unset = field.has_presence and not message.HasField(field.name)
        return None if is_unset and not field.has_default_value else one(field, held)

    return {field.name: whole(field) for field in message.DESCRIPTOR.fields}


def sample(protoc, seed):
    """Payloads that join several messages, whose fields are thus out of order and repeated."""
    chance = random.Random(seed)
    text = random_schema(chance, HEADERS[seed % 3])
    kind = protoc(text)
    parts = [chance.choice([1, 1, 2, 4]) for _ in range(40)]
    return (
        text,
        kind,
        [
            b"".join(
                fill(chance, kind()).SerializeToString(deterministic=True) for _ in range(count)
            )
            for count in parts
        ],
    )


@pytest.mark.parametrize("seed", range(24))
def test_we_read_what_google_wrote_and_it_reads_that_written_back(codec, protoc, seed):
    text, kind, payloads = sample(protoc, seed)
    table = codec.read(text, payloads, message="M")
    table.validate(full=True)
    assert rows_of(table) == [shown(kind.FromString(payload)) for payload in payloads]

    frame = codec.read(text, payloads, ["arrow", "pandas", "polars"][seed // 3 % 3], message="M")
    for pair in zip(codec.write(frame, text, message="M"), payloads, strict=True):
        again, first = (shown(kind.FromString(each), recurring=True) for each in pair)
        assert repr(again) == repr(first)


@pytest.mark.parametrize("seed", range(6))
def test_a_payload_cut_anywhere_is_bad_just_when_google_says_so(codec, protoc, seed):
    text, kind, payloads = sample(protoc, seed)
    chance = random.Random(seed)
    mixed = [each for whole in payloads for each in (whole[: chance.randrange(len(whole))], whole)]
    for payload, outcome in zip(mixed, codec.outcomes(text, mixed, message="M"), strict=True):
        try:
            assert outcome == shown(kind.FromString(payload))
        except DecodeError:
            assert "cut short" in outcome
