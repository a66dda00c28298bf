"""Finds a pretrained encoder's files, in a folder or on the Hugging Face hub."""

import json
from pathlib import Path
from typing import Any

import xxhash
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from querysim.errors import ModelError

GRAPHS = "onnx/model.onnx", "model.onnx"
TOKENIZER, WEIGHTS = "tokenizer.json", "model.safetensors"
# Encoders that are fetched from the repository of their ONNX export.
_EXPORTS = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}


class EncoderFiles:
    """The files of the encoder `name`. It notes which are used, so that they can be hashed.

    With `download` off, a hub name is looked for in the local cache alone.
    """

    def __init__(self, name: str, download: bool = True) -> None:
        self.name = name
        self._download = download
        self._used: set[str] = set()
        self._is_local = Path(name).is_dir()
        self._folder = Path(name)
        # A repository may hold the same weights in five formats, so large files come on demand.
        self._fetch("*.json")

    def find(self, *names: str) -> Path | None:
        """The first of these files that the encoder has, if any."""
        for name in names:
            if not name.endswith(".json") and not (self._folder / name).is_file():
                self._fetch(name, f"{name}_data", f"{name}.data")
            if (self._folder / name).is_file():
                # A graph of over 2 GB keeps its weights in a file beside it.
                beside = (name + end for end in ("", "_data", ".data"))
                self._used |= {it for it in beside if (self._folder / it).is_file()}
                return self._folder / name
        return None

    def settings(self, name: str) -> Any:
        """What a JSON file holds, or an empty dict if there is no such file."""
        path = self.find(name)
        return json.loads(path.read_bytes()) if path else {}

    def checksum(self) -> str:
        """A hash of the names and contents of the files used so far."""
        hashed = xxhash.xxh3_128()
        for name in sorted(self._used):
            hashed.update(name.encode())
            with (self._folder / name).open("rb") as file:
                while block := file.read(1 << 22):
                    hashed.update(block)
        return hashed.hexdigest()

    def _fetch(self, *patterns: str) -> None:
        if self._is_local:
            return
        try:
            with disable_progress_bars():
                folder = snapshot_download(
                    _EXPORTS.get(self.name, self.name),
                    allow_patterns=list(patterns),
                    local_files_only=not self._download,
                )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise ModelError(
                f"the encoder {self.name} is no folder, and could not be had from the hub: {cause}"
            ) from None
        self._folder = Path(folder)
