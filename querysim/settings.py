"""Every setting, its type and its limits. docs/settings.md says what each one does.

The values here are plain ones that switch nothing on; presets in `configs/` build on them. A new
setting must default to the behaviour that stored models already have.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from querysim.sketches.kinds import SKETCHES, Sketch

Natural = Annotated[int, Meta(ge=0, le=2**31)]
Positive = Annotated[int, Meta(ge=1, le=2**31)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class TextSettings(Section, frozen=True):
    language: str = "english"
    stop_words: tuple[str, ...] = ()
    stemming: Literal["none", "context", "all"] = "all"
    stemmer: Literal["snowball", "snowball-3.0", "porter", "lancaster"] = "snowball"
    ascii_only: bool = False
    language_filter: bool = False
    bigrams: bool = False
    rule: Literal["prose", "search"] = "prose"
    drop_private: bool = False


class ContextSettings(Section, frozen=True):
    targets: Literal["query", "snippet"] = "snippet"
    unit: Literal["window", "snippet"] = "window"
    vocabulary: tuple[str, ...] = ()
    window: Annotated[int, Meta(ge=1, le=20)] = 3
    sides: Literal["left", "right", "both"] = "both"
    decay: Literal["uniform", "exponential", "linear", "harmonic"] = "uniform"
    weight_scale: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    queries: bool = False
    repeats: Annotated[int, Meta(ge=0, le=1000)] = 0
    surroundings: bool = False
    log: bool = False


class SketchSettings(Section, frozen=True):
    kind: str = "hash"
    width: Annotated[int, Meta(ge=1, le=2**22)] = 2048
    depth: Annotated[int, Meta(ge=1, le=32)] = 1
    conservative: bool = False
    seed: Natural = 0
    nonzeros: Annotated[int, Meta(ge=1, le=1024)] = 1
    exponent: Annotated[float, Meta(ge=0, le=2)] = 0.5
    distribution: Literal["sparse", "achlioptas"] = "sparse"

    def make(self) -> Sketch:
        values = structs.asdict(self)
        return SKETCHES[values.pop("kind")](**values)


class VectorSettings(Section, frozen=True):
    weighting: str = "ppmi"
    smoothing: Annotated[float, Meta(gt=0, le=1)] = 1.0
    min_count: Positive = 1
    truncate: Natural = 0
    contexts: Natural = 0
    dimensions: Annotated[int, Meta(ge=0, le=1000)] = 0
    sample: Annotated[int, Meta(ge=1, le=100_000)] = 12_000
    power: Annotated[float, Meta(ge=-1, le=1)] = 0.0
    skip: Annotated[int, Meta(ge=0, le=100)] = 0
    columns: Annotated[int, Meta(ge=1, le=2**17)] = 2**15
    words_per_dimension: Natural = 0
    forms: bool = False
    spelling: bool = False
    spell_in_context: bool = False
    protected_words: tuple[str, ...] = ()


class FitSettings(Section, frozen=True):
    queries: Natural = 0
    features: Natural = 0
    remembered: Natural = 0


class QuerySettings(Section, frozen=True):
    composition: str = "addition"
    chi_squared: bool = False
    measure: str = "cosine"
    word_weights: Literal["none", "sqrt-idf", "idf"] = "none"


class TeacherSettings(Section, frozen=True):
    queries: Natural = 100_000
    words: Natural = 100_000
    share: Annotated[float, Meta(ge=0, le=1)] = 0.4


class RunSettings(Section, frozen=True):
    """How the work is cut up. These change no result, and a model does not keep them."""

    memory: Annotated[float, Meta(ge=0.5, le=4096)] = 4.0
    workers: Annotated[int, Meta(ge=0, le=1024)] = 0
    shards: Annotated[int, Meta(ge=0, le=2**16)] = 0


class Config(Section, frozen=True):
    text: TextSettings = TextSettings()
    context: ContextSettings = ContextSettings()
    sketch: SketchSettings = SketchSettings()
    vectors: VectorSettings = VectorSettings()
    fit: FitSettings = FitSettings()
    query: QuerySettings = QuerySettings()
    teacher: TeacherSettings = TeacherSettings()
    run: RunSettings = RunSettings()

    @property
    def spells(self) -> bool:
        """Whether every word has a vector, by its spelling if by nothing else."""
        return self.vectors.spelling and self.vectors.dimensions > 0

    @property
    def by_form(self) -> bool:
        """Whether words with one stem can have different vectors."""
        return self.spells or (self.vectors.forms and self.vectors.dimensions > 0)

    @property
    def is_linear(self) -> bool:
        """Whether a score is the cosine of two sums of dense vectors."""
        plain = (self.query.composition, self.query.measure) == ("addition", "cosine")
        return plain and self.vectors.dimensions > 0

    @property
    def fits(self) -> bool:
        """Whether queries learn from the results that they returned."""
        return self.context.log and self.fit.queries > 0 and self.is_linear and self.spells

    def flat(self) -> dict[str, Any]:
        """Every value under its dotted name."""
        return {
            f"{name}.{key}": value
            for name, section in structs.asdict(self).items()
            for key, value in structs.asdict(section).items()
        }

    def vector_sketch(self) -> Sketch:
        """The sketch that vectors are made from: that of the counts, perhaps truncated."""
        return structs.replace(self.sketch, width=self.vectors.truncate or self.sketch.width).make()

    def count_settings(self) -> dict[str, Any]:
        """The settings that counts depend on. The rest can change without the source text."""
        counted = ("text.", "context.", "sketch.")
        return {key: value for key, value in self.flat().items() if key.startswith(counted)}

    def count_differences(self, other: "Config") -> list[str]:
        theirs = other.count_settings()
        return [key for key, value in self.count_settings().items() if theirs[key] != value]
