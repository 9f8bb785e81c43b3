"""A parser with its samples, and what counts as a finding."""

import ast
import traceback
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from fuzzing.clock import Hang, cpu_cap, outgrows
from fuzzing.mutation import as_bytes, as_text
from fuzzing.patterns import modules, syntax_of
from quoth.core.errors import QuothError

_CAP_SECONDS = 5
_STRETCH = 16_000


class Sample(NamedTuple):
    """A file among the others of its export."""

    name: str
    content: bytes
    beside: tuple[tuple[str, bytes], ...] = ()

    @property
    def text(self):
        return as_text(self.content)

    def written(self, folder):
        """Where the file and those beside it now are. All the mutants of a sample share that folder."""
        folder /= f"{zlib.crc32(repr((self.name, self.beside)).encode()):x}"
        for name, content in (*(() if folder.exists() else self.beside), (self.name, self.content)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


def samples_of(*texts, name="text"):
    return [Sample(name, as_bytes(text)) for text in texts]


class Finding(NamedTuple):
    # The same for every sample that meets the same fault.
    fault: str
    details: str
    sample: Sample


@dataclass
class Target:
    name: str
    # Takes a sample and a scratch folder. It may raise Quoth's own errors, and nothing else.
    parse: Callable[[Sample, Path], object]
    samples: list[Sample]
    # The modules and packages whose texts guide the mutation.
    code: tuple[str, ...]
    # The mutations of a quick run.
    quick: int = 150

    @cached_property
    def words(self):
        nodes = [
            node for name in self.code for each in modules(import_module(f"quoth.{name}")) for node in syntax_of(each)
        ]
        texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        return sorted(text for text in texts if 0 < len(text) < 40)

    def crash(self, sample, scratch):
        try:
            with cpu_cap(_CAP_SECONDS):
                self.parse(sample, scratch)
        except QuothError:
            pass
        except (Exception, Hang) as error:
            return _finding(error, sample)
        return None

    def slowness(self, sample, stretch, scratch):
        crashes, hangs = [], []

        def stretched(length):
            return sample._replace(content=stretch(length))

        def parse(sample):
            try:
                self.parse(sample, scratch)
            except QuothError:
                pass
            except Exception as error:
                crashes.append(_finding(error, sample))
            except Hang as error:
                hangs.append(_finding(error, sample))
                raise

        if outgrows(parse, stretched, _STRETCH, notable=0.02, cap=_CAP_SECONDS):
            return hangs[-1]
        return next(iter(crashes), None)


def _finding(error, sample):
    frames = traceback.extract_tb(error.__traceback__)
    last = ([frame for frame in frames if "quoth" in Path(frame.filename).parts] or frames)[-1]
    fault = f"{type(error).__name__} in {'/'.join(Path(last.filename).parts[-2:])}, {last.name}"
    return Finding(fault, "".join(traceback.format_exception(error, limit=-8))[-3000:], sample)
