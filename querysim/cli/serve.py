"""The command that serves a model over HTTP."""

import gc
import logging
import threading
from collections.abc import Sequence

import click

from querysim import files, tables
from querysim.cli.jobs import BeamCommand
from querysim.cli.table_flags import read_options
from querysim.model import load
from querysim.results.log import read_log


@click.command(cls=BeamCommand)
@click.argument("model")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="0 is any.  [default: 8000]"
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--among", metavar="LOG", help="Let /v1/related find this log's queries, not words.")
@click.option(
    "--api-key",
    envvar="QUERYSIM_API_KEY",
    show_envvar=True,
    metavar="KEY",
    help="The bearer token that requests must send.",
)
@click.option("--no-api-key", is_flag=True, help="Listen beyond loopback even without a key.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Accept this Host header too.")
@click.option("--private", is_flag=True, help="Also use what a serving copy would leave out.")
@click.option(
    "--poll",
    type=click.FloatRange(0.01, 86400),
    default=2.0,
    show_default=True,
    metavar="SECONDS",
    help="How often to look for an update.",
)
@read_options(tables.QUERIES)
def serve(
    model: str,
    port: int,
    host: str,
    among: str | None,
    api_key: str | None,
    no_api_key: bool,
    allow_host: tuple[str, ...],
    private: bool,
    poll: float,
    options: tables.ReadOptions,
    beam_flags: Sequence[str],
) -> None:
    """Serve embeddings in OpenAI's format, similarities, related queries and rewrites over HTTP.

    Updates of the model are picked up as they are published. The routes are described at /docs.

    \b
    Examples:
      querysim serve model --among log.csv
      curl localhost:8000/v1/embeddings -d '{"input": ["grey sofa"]}'
    """
    from querysim.serve import listening
    from querysim.serve.app import Application
    from querysim.serve.loaded import Loaded, ModelWatcher, logger

    def load_latest() -> Loaded:
        log = None if among is None else read_log(among, tables.QUERIES, options)
        full = load(model, beam_flags)
        return Loaded(full if private else full.public(), log)

    access = listening.choose_access(host, api_key, no_api_key, allow_host)
    files.configure(beam_flags)
    gc.freeze()  # The search for garbage after an update then passes over all the modules.
    watcher = ModelWatcher(files.absolute(model), load_latest)
    app = Application(watcher, access)
    listener, url = listening.listen(host, port)
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    stop = threading.Event()
    watching = threading.Thread(target=watcher.watch, args=(poll, stop), daemon=True)
    watching.start()
    try:
        logger.info("Serving space %s at %s/docs", watcher.current.space, url)
        listening.run(app, listener)
    except KeyboardInterrupt:  # Being told to stop is how a server succeeds.
        stop.set()
        watching.join()
        logger.info("Stopped.")
