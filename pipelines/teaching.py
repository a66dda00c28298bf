"""Running the jobs that bring a teacher into a model: encode its lessons, and mix them in."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from querysim.errors import SettingsError
from querysim.learn.lessons import SHARDS
from querysim.pipelines import method
from querysim.pipelines.launch.runner import Runner
from querysim.settings import Config
from querysim.store.blobs import Stored
from querysim.store.draft import Draft
from querysim.store.manifest import Manifest, Teacher
from querysim.transforms.store import Written, folder_of
from querysim.transforms.teach import Encoded, SharedEncoder, SharedTutor

NO_TEACHER = "none"


@dataclass
class Teaching:
    """One command's use of a `teacher`. `earlier` are lessons of its that need no encoding again.

    Once it has taught, `teacher` has its new lessons, and `encoded` tells how many were new.
    """

    teacher: Teacher
    earlier: list[Stored] = field(default_factory=list)
    encoded: int = 0

    @staticmethod
    def choose(
        name: str | os.PathLike[str] | None,
        config: Config,
        models: Sequence[tuple[str, Manifest]] = (),
    ) -> "Teaching | None":
        """The encoder `name`, or with no name the first teacher of the `models` started from.

        It is loaded here, so that one that is missing, has changed or does not suit `config` fails
        before any work is done.
        """
        taught = [(path, it.teacher) for path, it in models if it.teacher]
        if name == NO_TEACHER or (name is None and not taught):
            return None
        if not (config.is_linear and config.spells):
            raise SettingsError(
                "a teacher needs dense vectors that are added and compared by cosine, and "
                "vectors.spelling=true, as in the default preset."
            )
        from querysim.neural.appointing import appoint, load_teacher

        if name is None:
            load_teacher(teacher := taught[0][1])
        else:
            teacher = appoint(os.fspath(name))
        same = [(path, it.lessons) for path, it in taught if it.checksum == teacher.checksum]
        return Teaching(teacher, [Stored(path, lessons) for path, lessons in same if lessons])

    def teach(
        self,
        total: Stored,
        words: Stored,
        config: Config,
        *,
        keep_basis: bool,
        list_logged: bool,
        draft: Draft,
        runner: Runner,
    ) -> tuple[str, list[Written]]:
        """Mix the teacher into the `words` of the `total` counts. Gives their new folder and files.

        `keep_basis` takes it to the model's space as last time. `list_logged` publishes the words
        of bare logs.
        """
        name, encoder = draft.new("vectors"), SharedEncoder(self.teacher)
        done = runner.run(
            lambda root: method.encode(root, total, words, config, encoder, name, self.earlier),
            Written | Encoded,
            draft.at(draft.new("scratch")),
            doing="Asking the teacher",
            steps=2 * len(total) + SHARDS + 2,
        )
        if not any(it.rows for it in done if isinstance(it, Written)):
            raise SettingsError(
                f"the teacher {self.teacher.name} has nothing to teach: it can read no query or "
                "word, or teacher.queries and teacher.words are 0."
            )
        self.encoded = sum(it.texts for it in done if isinstance(it, Encoded))
        tutor = SharedTutor(Stored(draft.folder, folder_of(name, done)), config, len(total))
        taught, kept = draft.new("vectors"), self.earlier[0] if keep_basis else None
        done += runner.run(
            lambda root: method.teach(root, total, words, tutor, taught, list_logged, kept),
            Written,
            draft.at(draft.new("scratch")),
            doing="Learning from the teacher",
            steps=3 * len(total) + 6,
        )
        self.teacher = replace(self.teacher, lessons=draft.keep(folder_of(name, done)))
        return taught, [it for it in done if isinstance(it, Written) and it.folder == taught]
