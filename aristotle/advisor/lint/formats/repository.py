"""Paths from the repository's root, which is how GitHub reads those in SARIF logs and annotations."""

import os
from collections.abc import Sequence
from pathlib import Path

from aristotle.frontend.project.files import absolute


def repository_root(linted: Sequence[str]) -> Path:
    """Of the repository that holds the files and folders given to `lint`. Without one, the working folder."""
    here = _real(".")
    workspace = _real(name) if (name := os.environ.get("GITHUB_WORKSPACE")) else None
    candidates = (
        # The workflow's own repository, also for a step that runs in a submodule.
        workspace if workspace and _is_root(workspace) else None,
        _nearest_root(here),
        *(_nearest_root(_real(path)) for path in linted),
        # Where Git is missing, actions/checkout unpacks an archive.
        workspace,
    )
    holding = (root for root in candidates if root and any(path_from(root, path) for path in linted))
    return next(holding, _nearest_root(here) or here)


def path_from(root: Path, path: str) -> str | None:
    """With forward slashes, or None for a path outside. Links are resolved, since Git tracks nothing behind one."""
    inside = (full for full in (_real(path), Path(absolute(path))) if full.is_relative_to(root))
    return next((full.relative_to(root).as_posix() for full in inside), None)


def _nearest_root(path: Path) -> Path | None:
    return next(filter(_is_root, (path, *path.parents)), None)


def _is_root(folder: Path) -> bool:
    # In a worktree or a submodule it is a file.
    return os.path.exists(folder / ".git")


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))
