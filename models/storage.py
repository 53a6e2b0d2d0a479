"""The .ftmodel container: a zip of `model.json` and .npy arrays. It holds no code, and reading it runs none."""

import dataclasses
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ..engine.messages import InputError

FORMAT, VERSION = "fieldtraits-model", 1
MAX_BYTES = 2**30


class Stored:
    """A dataclass that may be saved. Its class and field names are part of the file format."""

    types: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls) -> None:
        Stored.types[cls.__name__] = cls


def save(content: Stored, path: str | Path) -> None:
    arrays: list[np.ndarray] = []

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"$array": len(arrays) - 1}
        if isinstance(value, Stored) and dataclasses.is_dataclass(value):
            return {"$type": type(value).__name__} | {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        return value.item()

    text = json.dumps({"format": FORMAT, "version": VERSION, "content": content}, default=encode, indent=1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("model.json", "w") as member:
            member.write(text.encode())
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w") as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array), allow_pickle=False)


def load(path: str | Path) -> Any:
    name = Path(path).name
    if not Path(path).is_file():
        raise InputError(f"The model file '{path}' does not exist.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"'{name}' unpacks to more than {MAX_BYTES // 2**30} GB, the limit for a model.")
            text = archive.read("model.json")
            header = json.loads(text)
            if header["format"] != FORMAT:
                raise ValueError("it has another format")
            if header["version"] > VERSION:
                raise InputError(f"'{name}' was made by a newer FieldTraits. Update the plugin to open it.")

            def decode(fields: dict[str, Any]) -> Any:
                if "$array" in fields:
                    with archive.open(f"arrays/{fields['$array']}.npy") as member:
                        return np.lib.format.read_array(member, allow_pickle=False)
                return Stored.types[fields.pop("$type")](**fields) if "$type" in fields else fields

            return json.loads(text, object_hook=decode)["content"]
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(f"'{name}' is damaged, or is not a FieldTraits model ({error}).") from None
