"""What the viewer shows at a step whose images were not drawn, because nobody looked."""

from pathlib import Path
from typing import NamedTuple

from harness_rpc.client import Worker
from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.frames import Pixels
from harness_rpc.packages.lookup import LAYOUT, builtin_folders
from harness_rpc.records import Moment, Record, open_record
from harness_rpc.replay.drawing import Redrawer
from harness_rpc.replay.launching import launch_for, manifest_of


class ShownImages(NamedTuple):
    images: dict[str, Pixels]
    note: str | None = None  # where they come from, or why there are none


class MissingImages:
    """Draws them by a replay where that is allowed, and else shows the last ones recorded."""

    def __init__(self, folder: Path, any_bench: bool) -> None:
        self._folder, self._any_bench = folder, any_bench
        self._redrawer = Redrawer(self._launch)

    def of(self, record: Record, moment: Moment) -> ShownImages:
        if not moment.since_drawn:
            return ShownImages(moment.images)
        try:
            return ShownImages(self._redrawer.images(record, moment), "Drawn by a replay")
        except HarnessError as error:
            cause = str(error).partition("\n")[0]
        if moment.since_drawn > moment.number:
            return ShownImages({}, f"The agent did not look, so no image was kept; {cause}")
        earlier = record.moments[moment.number - moment.since_drawn]
        return ShownImages(earlier.images, f"The image of step {earlier.step}; {cause}")

    def close(self) -> None:
        self._redrawer.close()

    def _launch(self, shown: Record) -> Worker:
        with open_record(self._folder / shown.path) as record:
            if self._any_bench:
                return launch_for(record)
            # A run may be a stranger's, and its bench, its options or its task may name any code.
            manifest = manifest_of(record)
            if manifest and not manifest.settings.worker and ":" not in record.task:
                for folder in builtin_folders():
                    file = folder / LAYOUT["bench"].format(folder.name)
                    if folder.name == manifest.settings.bench and file.is_file():
                        return launch_for(record, str(file), options={})
        raise ConfigError("harness view --draw starts the run's bench to draw each step")
