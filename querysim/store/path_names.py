"""The names by which a user can point at a path, and the hashes that a model keeps of them."""

from collections.abc import Iterator

import xxhash


def uncompressed(path: str) -> str:
    """`path` without an ending such as .gz, since compressing a file leaves it the same dump."""
    from querysim.tables.sources import extensions  # Loading a model does not need the readers.

    return path.rpartition(".")[0] if extensions(path)[1] else path


def lineage(path: str) -> Iterator[str]:
    """`path` itself, uncompressed, and then each folder above it."""
    path = uncompressed(path)
    while path:
        yield path
        path = path.rpartition("/")[0]


def name_hash(name: str) -> str:
    """What the model keeps in place of `name`."""
    return xxhash.xxh3_64_hexdigest(uncompressed(name).encode(errors="surrogateescape"))


def name_hashes(path: str) -> set[str]:
    """The hashes of all names that find `path`: its own, its folders', and their endings."""
    folders = [it.split("/") for it in lineage(path)]
    return {name_hash("/".join(parts[n:])) for parts in folders for n in range(len(parts))}
