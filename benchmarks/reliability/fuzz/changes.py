"""Ways to spoil a file: by its bytes, its words, its JSON values or its arrays."""

import json
import re
from random import Random
from typing import Any

import numpy as np

WORDS = [
    *("0", "-0", "-1", "1", "0.5", "1e-320", "1e-9", "1e9", "1e11", "1e39", "1e308", "-1e308"),
    *("1e999", "nan", "inf", "-inf", "NA", "null", "true", "9007199254740993", "1_0", "0x10"),
    *("1,5", "1.2.3", "12NA", "\u0663", "\xb2", "\u2212", "\xe9", "\u624b", "..", "/", "~x"),
    *("C:\\a", "=1+1", "<a>", "&b;", "[]", "{}"),
    *("", " ", '"', '""', "'", ",", ";", "\t", "|", "\n", "\r", "\0", "\x1b[2J", "\x1f", "\x0b"),
    *("\ufeff", "\u2028", "\\u0000", "9" * 400, "9" * 5000, "a" * 300, "[" * 2000, "a." * 400),
]
VALUES = [
    *(None, True, False, 0, -1, 1, 2, 3, 0.5, 120, 1e-320, 1e6, 1e11, 1e308, 2**31, 2**63, 10**400),
    *(float("nan"), float("inf"), "", "1", "a", "\ud800", "\0", "a" * 2000, [], [[]], [0], {}),
]
_TYPES = "f2", "f4", "f8", ">f4", "i1", "u1", "i4", "i8", "u8", "?", "c8", "S2", "U1", "m8[s]"
_WORD = re.compile(rb"[\w.+-]+")


def spoil_text(data: bytes, rng: Random) -> bytes:
    """One change, or a few."""
    if data[:1] in (b"[", b"{") and rng.random() < 0.7:
        return json.dumps(spoil_value(json.loads(data), rng)).encode()
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        data = _spoil_once(data, rng)
    return data


def _spoil_once(data: bytes, rng: Random) -> bytes:
    at, word = rng.randint(0, len(data)), rng.choice(WORDS).encode()
    lines, words = data.splitlines(True) or [b""], list(_WORD.finditer(data))
    line, other = rng.randrange(len(lines)), rng.randrange(len(lines))
    match rng.randrange(12 if words else 7):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + rng.randbytes(1) + data[at + 1 :]
        case 2:
            return data[:at] + word + data[at:]
        case 3:
            return data[:at] + data[at + rng.randint(1, 40) :]
        case 4:
            lines.insert(other, lines[line])
        case 5:
            lines[line], lines[other] = lines[other], lines[line]
        case 6:
            del lines[line : line + rng.choice((1, len(lines)))]
        case 7:  # one cell of every row
            cell = re.compile(rb"^((?:[^\w\n]*[\w.+-]++){%d}[^\w\n.+-]*)[\w.+-]+" % (at % 5))
            lines[1:] = [cell.sub(lambda found: found[1] + word, each) for each in lines[1:]]
        case kind:  # the first words of a line matter most
            start = len(b"".join(lines[:line])) if kind == 8 else 0
            near = [each for each in words if each.start() >= start][: 3 if kind == 8 else None]
            old = rng.choice(near or words)
            new = rng.choice(words)[0] if kind == 9 else word
            return data[: old.start()] + new + data[old.end() :]
    return b"".join(lines)


def spoil_value(value: Any, rng: Random) -> Any:
    """A JSON value with one part replaced, dropped or doubled."""
    if not (isinstance(value, list | dict) and value) or rng.random() < 0.1:
        return rng.choice(VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (luck := rng.random()) < 0.08:
        del value[key]
    elif luck < 0.16 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = spoil_value(value[key], rng)
    return value


def spoil_arrays(arrays: dict[str, np.ndarray], rng: Random) -> dict[str, np.ndarray]:
    arrays, name = dict(arrays), rng.choice(list(arrays))
    array = arrays[name].copy()
    axis = rng.randrange(array.ndim)
    extreme = rng.choice((0, -1, 1, 2, 5, 99, -1e3, 1e-30, 9e6, -9e6, 1e30, np.nan, np.inf))
    with np.errstate(all="ignore"):
        match rng.randrange(8):
            case 0:
                array = array.astype(rng.choice(_TYPES))
            case 1:
                array = rng.choice((array.T, array.ravel(), array[None], array.sum()))
            case 2:  # all that share a length, so that they still fit each other
                old, change = (
                    array.shape[axis],
                    rng.choice((0, 1, 2, 16, 32, array.shape[axis] + 1)),
                )
                for key, each in arrays.items():
                    shape = [change if length == old else length for length in each.shape]
                    arrays[key] = np.resize(each, shape)
                return arrays
            case 3:
                array = np.delete(array, slice(rng.choice((1, 16, None))), axis)
            case 4:
                del arrays[name]
                return arrays
            case 5 if array.size:
                array.flat[rng.randrange(array.size)] = np.array(extreme).astype(array.dtype)
            case 6:  # many large weights at once, which overflow
                for key in rng.sample(list(arrays), rng.randint(1, len(arrays))):
                    if (each := arrays[key]).dtype.kind == "f":
                        size = 99 if key in ("projection", "flow_axes") else 9e6
                        arrays[key] = (
                            rng.choice((np.sign(each), abs(np.sign(each)), -(each**0))) * size
                        )
                return arrays
            case _:
                array[...] = np.array(extreme).astype(array.dtype)
    return arrays | {name: np.asarray(array)}
