"""Pretrained encoders. Only this package needs the extra `neural`."""

from importlib.util import find_spec

from querysim.errors import SettingsError

for _library in ("huggingface_hub", "onnxruntime", "safetensors", "tokenizers", "wordfreq"):
    if find_spec(_library) is None:
        raise SettingsError(
            f"a pretrained encoder needs {_library}. In a clone, run: pip install '.[neural]'"
        )
