"""Compiled kernels on disk. They lie where numba would put them, but its own cache will not do.

It watches only a kernel's own file, so after an update it runs the old code of a kernel in another.
Its index can name the wrong code when processes compile at once. And it readies the whole compiler
in order to load, which is a third of a command's start.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_OWN_IMPORT = re.compile(rb"^from ((?:stream|offline_train)\.[\w.]+) import", re.MULTILINE)
_SEAL_BYTES = 32


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A file for each signature, sealed by a digest of itself and of the source that made it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._function, self._source = function, _source_digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        seal, code = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
        if seal != self._seal(code):
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        code = dumps(compiled._reduce())
        with suppress(OSError):  # a full disk only makes the next start slow
            self._file(signature, compiled.codegen).write_bytes(self._seal(code) + code)

    def _file(self, signature: Any, codegen: Any) -> Path:
        target = signature, codegen.magic_tuple(), sys.implementation.cache_tag
        variant = hashlib.sha256(repr(target).encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__qualname__}.{variant}.nbc"
        return Path(self.cache_path, name)

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._source + numba.__version__.encode() + code).digest()


@cache
def _source_digest(module: str) -> bytes:
    """Of a module, and of all of ours that it imports, however indirectly."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imported = [name.decode() for name in _OWN_IMPORT.findall(source)]
    return hashlib.sha256(b"".join([source, *map(_source_digest, imported)])).digest()
