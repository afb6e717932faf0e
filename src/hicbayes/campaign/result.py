"""The last complete result of a campaign. It is replaced as a whole, and only its own files are ever removed."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from hicbayes.campaign.migration import result_before_0_5
from hicbayes.campaign.plan import FIRST, WORK, Plan, published_name
from hicbayes.campaign.record import RECORD, Record
from hicbayes.store.atomic import UNFINISHED, copy, move, remove, write_text
from hicbayes.store.records import attributes_of, failure_of
from hicbayes.support.errors import HicbayesError

_KEYED = re.compile(r".+-([0-9a-f]{8})\.(zarr|done|checkpoint|log|json)")
_NOTICE = "<!-- notice -->"  # in the page


def _record_in(folder: Path) -> Record | None:
    return Record(**json.loads((folder / RECORD).read_bytes())) if (folder / RECORD).exists() else None


def last_result(folder: Path) -> Record:
    return _record_in(folder) or result_before_0_5(folder)


def _source_of(store: Path) -> str | None:
    return attributes_of(store).get("source")


def store_of(folder: Path, record: Record, name: str) -> Path:
    """The published store, or its original if a single target has replaced it since."""
    source = record.stores[name]
    for path in (folder / name, folder / (source or name)):
        if path.exists() and _source_of(path) == source:
            return path
    raise HicbayesError(f"{folder / name} is missing, or is not that of the last report: run `snakemake` to finish")


def is_published(plan: Plan, path: Path) -> bool:
    """Whether a published store is the one that this plan would make."""
    return _source_of(path) == str(plan.stores[path].relative_to(plan.folder))


def _entries(folder: Path, *passed_over: str) -> Iterator[Path]:
    """The files and stores below a folder."""
    for path in folder.iterdir() if folder.is_dir() else ():
        if not path.is_dir() or path.suffix == ".zarr":
            yield path
        elif not (path.name in passed_over or path.is_symlink() or path.suffix == UNFINISHED):
            yield from _entries(path)


def _remove_with_empty_folders(path: Path, root: Path) -> None:
    remove(path)
    with contextlib.suppress(OSError):  # at the first that holds something else
        for parent in path.relative_to(root).parents[:-1]:
            (root / parent).rmdir()


def _published_stores(folder: Path) -> Iterator[str]:
    """Not a user's copy of one, since that has another name."""
    for path in _entries(folder, "events", "design", "inputs", "logs", WORK):
        if (source := _source_of(path)) and folder / published_name(source) == path:
            yield str(path.relative_to(folder))


def _remove_superseded_work(plan: Plan) -> None:
    keys = {path.stem[-8:] for path in [*plan.stores.values(), plan.stamp(), plan.stamp(validated=True)]}
    for path in [*_entries(plan.folder / WORK), *_entries(plan.folder / "logs", "events", "design")]:
        if (found := _KEYED.fullmatch(path.name)) and found[1] not in keys:
            _remove_with_empty_folders(path, plan.folder)


def finished_stores(plan: Plan) -> dict[str, str]:
    """Within the campaign's folder: where each is published, and where it is in work/."""
    return {
        str(path.relative_to(plan.folder)): str(source.relative_to(plan.folder))
        for path, source in plan.stores.items()
        if source.exists() and failure_of(source) is None
    }


def publish(plan: Plan, stores: dict[str, str], pages: Path, failed: list[str]) -> None:
    """Replaces the last result by these stores and by the files in `pages`, a scratch folder on the same disk."""
    folder, files = plan.folder, [str(path.relative_to(pages)) for path in _entries(pages) if path.name[0] != "."]
    for name, source in stores.items():
        copy(folder / source, pages / name)
    earlier = set(_published_stores(folder))
    with contextlib.suppress(HicbayesError):  # there may be none
        record = _record_in(folder) or result_before_0_5(folder, check=False)
        earlier |= {*record.files, *record.stores}

    # From here on only names change, which is quick. The record comes last, and until then its originals stay.
    for name in [*stores, *files]:
        move(pages / name, folder / name)
    for name in earlier - {*stores, *files}:
        if not (plan.two_rounds and name.startswith(FIRST)):  # that round is not rerun once the second is drawn
            _remove_with_empty_folders(folder / name, folder)
    main = str(published_name(plan.main_posterior().relative_to(folder)))
    record = Record(list(plan.campaign.systems), main, dict(stores), files, failed)
    write_text(json.dumps(record._asdict(), indent=2), folder / RECORD)
    _remove_superseded_work(plan)


def publish_if_first(plan: Plan, store: Path) -> None:
    """While there is no complete result to keep consistent, each store appears as soon as it is made."""
    if not any((plan.folder / name).exists() for name in (RECORD, "report.html")):
        copy(store, plan.folder / published_name(store.relative_to(plan.folder)))


def publish_alone(plan: Plan, path: Path) -> None:
    """For a target that names one store. If that changes it, the pages say that they are of an earlier one."""
    if (cause := failure_of(plan.stores[path])) is not None:
        raise HicbayesError(cause)
    if not is_published(plan, path):
        for stamp in (plan.folder / WORK).glob("*.done"):
            stamp.unlink()
        notice = (
            '<p class="fail">Some stores in this folder have been replaced since this page was written, so it may not '
            "describe them. Run <code>snakemake</code> to bring it up to date.</p>"
        )
        for page in filter(Path.exists, (plan.folder / name for name in ("report.html", "validation.html"))):
            write_text(page.read_text(encoding="utf-8").replace(_NOTICE, notice), page)
    copy(plan.stores[path], path)
