"""An input as a plain file on disk, whether it came compressed, through a pipe or in another encoding."""

from __future__ import annotations

import codecs
import io
import os
import re
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from calibayes.checks import listed
from calibayes.errors import InputError
from calibayes.progress import progress

CHUNK = 1 << 20
# A compressed file may expand to the larger of these. Real tables compress 3 to 100 times.
MAX_EXPANDED = 256 << 20
MAX_RATIO = 200

_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"BZh\d(?:1AY&SY|\x17rE8P)": "bz2", rb"\xfd7zXZ\x00": "lzma"}
_FORMATS = {
    rb"\x89HDF\r\n": "hdf5",
    rb"PAR1[\x00-\x1f]": "parquet",
    rb"PK\x03\x04|PK\x05\x06": "zip",
    rb"\xd0\xcf\x11\xe0": "workbook",
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits is right: the last fits nearly anything
_SUFFIXES = re.compile(r"(\.[A-Za-z][A-Za-z0-9]{0,7})?(\.(gz|bz2|xz|zip))?$", re.IGNORECASE)


class Source:
    """One input. `format` is 'text', 'hdf5', 'parquet' or 'workbook', by its first bytes."""

    def __init__(self, name: str, path: Path, cleanup: ExitStack) -> None:
        self.name, self.path, self.format = name, path, "text"
        self._cleanup = cleanup

    @property
    def stem(self) -> str:
        """The file's name without folder and endings: the name of its sample, if it holds one."""
        return _SUFFIXES.sub("", Path(self.name).name, count=1) or self.name

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    @cached_property
    def scratch(self) -> Path:
        """A temporary folder, which is removed with all it holds when the input is closed."""
        from tempfile import TemporaryDirectory

        return Path(self._cleanup.enter_context(TemporaryDirectory(prefix="calibayes-")))

    @cached_property
    def utf8(self) -> Path:
        """The file as UTF-8 text: itself, or else a converted copy."""
        if self.format != "text":
            raise InputError(f"{self.name} is a {self.format} file, not text.")
        with self.path.open("rb") as file:
            encoding = _encoding(file, self.name)
        if encoding == "utf_8":
            return self.path
        with self.path.open(encoding=encoding, newline="") as text:
            return self.save(piece.encode() for piece in iter(lambda: text.read(CHUNK), ""))

    def text(self) -> IO[str]:
        """The file opened as text, without a byte-order mark, and with every line end as '\\n'."""
        return self.utf8.open(encoding="utf-8-sig")

    def save(self, chunks: Iterable[bytes]) -> Path:
        """Write bytes to a new temporary file."""
        path = self.scratch / f"part{len(os.listdir(self.scratch))}"
        with path.open("wb") as file, progress(f"Reading {self.name}", None, "bytes") as advance:
            for chunk in chunks:
                advance(file.write(chunk))
        return path

    def unpack(self) -> None:
        """Undo compression and archives, and tell the format."""
        limit = max(MAX_EXPANDED, MAX_RATIO * self.size)
        for _ in range(4):
            with self.path.open("rb") as file:
                start = file.read(16)
            kinds = (kind for magic, kind in (_COMPRESSIONS | _FORMATS).items() if re.match(magic, start))
            self.format = next(kinds, "text")
            if self.format == "zip":
                self._unzip(limit)
            elif self.format in _COMPRESSIONS.values():
                self.path = self.save(
                    self._expanded(lambda: import_module(self.format).open(self.path), limit)
                )
            if self.format in ("text", "hdf5", "parquet", "workbook"):
                return
        raise InputError(f"{self.name} is compressed over and over. Unpack it first.")

    def _unzip(self, limit: int) -> None:
        import zipfile

        with self._damage_reported():
            archive = self._cleanup.enter_context(zipfile.ZipFile(self.path))
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
        names = [member.filename for member in members]
        if any(re.fullmatch(r"xl/workbook\.(xml|bin)|content\.xml", name) for name in names):
            self._check_expansion(sum(member.file_size for member in members), limit)
            self.format = "workbook"
            return
        if any(re.fullmatch(r"[^/]+/metadata\.yaml", name) for name in names):  # a QIIME 2 artifact
            names = [name for name in names if re.fullmatch(r"[^/]+/data/feature-table\.biom", name)]
            if not names:
                raise InputError(f"{self.name} is a QIIME 2 file, but not a FeatureTable[Frequency].")
        if len(names) != 1:
            raise InputError(f"{self.name} holds {listed(names) or 'no file'}. Unpack the one to read.")
        self._check_expansion(archive.getinfo(names[0]).file_size, limit)
        self.path = self.save(self._expanded(lambda: archive.open(names[0]), limit))

    def _expanded(self, opener: Callable[[], IO[bytes]], limit: int) -> Iterator[bytes]:
        size = 0
        with self._damage_reported(), opener() as stream:
            for chunk in chunks_of(stream):
                size += len(chunk)
                self._check_expansion(size, limit)
                yield chunk

    def _check_expansion(self, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(
                f"{self.name} expands to more than {limit >> 20:,} MB. The limit is {MAX_EXPANDED >> 20} MB, "
                f"or {MAX_RATIO} times a compressed file's size if that is more. Unpack it first."
            )

    @contextmanager
    def _damage_reported(self) -> Iterator[None]:
        from lzma import LZMAError
        from zipfile import BadZipFile

        try:
            yield
        except (EOFError, OSError, RuntimeError, UnicodeError, zlib.error, LZMAError, BadZipFile) as error:
            raise InputError(f"{self.name} is truncated or damaged ({self.format}: {error}).") from None


@contextmanager
def opened(file: Any, *, raw: bool = False) -> Iterator[Source]:
    """Open a path, '-' for standard input, or an open file. With `raw`, nothing is unpacked."""
    if not hasattr(file, "read") and (not isinstance(file, str | os.PathLike) or "\0" in str(file)):
        raise InputError(f"A file must be given as a path or as an open file; got {file!r:.60}.")
    name = "input" if hasattr(file, "read") else "stdin" if str(file) == "-" else os.fspath(file)
    try:
        with _unwinding_on_signals(), ExitStack() as cleanup:
            source = Source(name, Path(name).expanduser(), cleanup)
            if hasattr(file, "read"):
                source.path = source.save(chunks_of(file))
            elif str(file) == "-":
                source.path = source.save(chunks_of(sys.stdin.buffer))
            elif not source.path.is_file():  # a pipe can be read only once
                source.path = source.save(chunks_of(cleanup.enter_context(source.path.open("rb"))))
            if not raw:
                source.unpack()
            if source.size == 0:
                raise InputError(f"{name} is empty.")
            yield source
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} mixes encodings: {error.object[error.start : error.end]!r} is not {error.encoding}, "
            "as the text before it is. Save it as UTF-8."
        ) from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except OSError as error:
        raise InputError(
            f"Cannot read {name}: {error.strerror or error}. If temporary files have run out of room, "
            "set TMPDIR to a folder with more."
        ) from None


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let what is open be closed before `kill` or a lost terminal ends the process, as it then does."""
    received: list[int] = []

    def unwind(number: int, frame: Any) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in stops if is_main and signal.getsignal(number) is signal.SIG_DFL]
    for number in ours:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def chunks_of(stream: IO[Any]) -> Iterator[bytes]:
    """The rest of a stream, a megabyte at a time."""
    while chunk := stream.read(CHUNK):
        yield chunk.encode() if isinstance(chunk, str) else chunk


def not_text(name: str) -> InputError:
    """The error for a binary file of no known format."""
    return InputError(
        f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor a BIOM, Excel or Parquet file. "
        "To count its bytes, give --as bytes."
    )


def _encoding(file: io.BufferedReader, name: str) -> str:
    """The encoding of the first piece that is not plain ASCII."""
    piece = next((chunk for chunk in chunks_of(file) if not chunk.isascii()), b"")
    if not piece or piece.startswith(codecs.BOM_UTF8):
        return "utf_8"
    from charset_normalizer import from_bytes

    if len(piece) == CHUNK:  # end between two characters, in any of the encodings
        piece += file.read(CHUNK)
        end = next((at for at in range(len(piece) & ~1, 0, -2) if piece[at - 2 : at].isascii()), 0)
        piece = piece[:end]
    # Tables and tokens do not look like prose, so no reading is dropped for looking messy.
    matches = from_bytes(piece, cp_isolation=_ENCODINGS, threshold=float("inf"))
    fits = {encoding for match in matches for encoding in match.could_be_from_charset}
    if not fits:
        raise not_text(name)
    return min(fits, key=_ENCODINGS.index)
