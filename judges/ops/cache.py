"""Finds the built cases for a table and seed, and builds them on first use."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
GENERATOR = [HERE / name for name in "operands.py table.py instance.py store.py build.py".split()]
DEFAULT_ROOT = Path(os.environ.get("PASSMILL_ORACLE") or Path.home() / ".cache/passmill-oracle") / "ops"


def built_cases(root: Path, table: Path | None, seed: int) -> Path:
    tables = [table] if table else sorted(HERE.glob("tables/*.py"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in GENERATOR + tables)).hexdigest()
    folder = root.resolve() / f"{digest[:12]}-{seed}"
    if folder.exists():
        return folder
    print(f"ops: building the cases for seed {seed} (once)", file=sys.stderr)
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        fresh = Path(scratch) / "cases"
        command = [HERE.parent / "oracle/tf-python", HERE / "build.py", fresh, *tables, f"--seed={seed}"]
        # Seed 0 of the standard tables is known to be admitted whole.
        if subprocess.run(command + (["--admit"] if seed or table else [])).returncode:
            sys.exit("ops: the cases could not be built")
        if not folder.exists():
            fresh.rename(folder)
    return folder
