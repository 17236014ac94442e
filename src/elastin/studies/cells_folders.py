"""Where a cell sample's two tables lie. Nothing heavy is imported, so a wrong path is answered at once."""

from pathlib import Path

from elastin.support import FilePath, InputError


def sample_files(folder: FilePath) -> tuple[Path, Path]:
    """The tables of cells and of bonds."""
    return Path(folder) / "packing.csv", Path(folder) / "bonds.csv"


def check_vacant(folder: FilePath) -> None:
    """Refuses to replace a sample: coefficients belong to it, and an interruption could mix two samples' files."""
    for path in sample_files(folder):
        if path.exists():
            raise InputError(f"{path}: belongs to an earlier sample. Choose another folder, or delete that sample.")
