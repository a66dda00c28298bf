"""PTransforms: thin shells around the kernels. These can be used in a pipeline of your own."""

from querysim.transforms.count import SketchSnippets
from querysim.transforms.embed import EmbedQueries
from querysim.transforms.merge import MergeCounts
from querysim.transforms.score import ScorePairs

__all__ = [
    "EmbedQueries",
    "MergeCounts",
    "ScorePairs",
    "SketchSnippets",
]
