"""Judges one output module: verifies it, runs it on XLA and compares the results."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from xla_run import Program, mismatch

import store


@dataclass(frozen=True)
class Verdict:
    status: Literal["ok", "refused", "WRONG"]
    reason: str = ""


def judge(entry: store.Entry, cases: Path, output: Path, target: str) -> Verdict:
    why = _fault(entry, cases, output, target)
    return Verdict("WRONG", " ".join(why.split())[:300]) if why else Verdict("ok")


def _fault(entry: store.Entry, cases: Path, output: Path, target: str) -> str | None:
    source = output.read_bytes()
    try:
        program = Program(source)
    except Exception as error:
        left = sorted(set(re.findall(r'"(tf\.\w+)"\(', source.decode(errors="replace"))))
        return f"foreign dialect: {', '.join(left)}" if left else f"invalid: {error}"
    if foreign := program.dialects - {"builtin", "func", target}:
        return f"foreign dialect: {', '.join(sorted(foreign))}"
    attributes = program.main.attributes
    if "sym_visibility" in attributes and attributes["sym_visibility"].value != "public":
        return "invalid: @main is not public"
    for inputs, expected in store.read_runs(cases, entry.name):
        where = f" at shapes {[list(x.shape) for x in inputs]}" if entry.dynamic else ""
        if len(program.input_types) != len(inputs) or len(program.result_types) != len(expected):
            return f"invalid: @main must take {len(inputs)} arguments and give {len(expected)} results"
        try:
            actual = program.run(inputs)
        except Exception as error:
            return f"does not run{where}: {error}"
        for i, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
            if why := mismatch(got, wanted, entry.tolerance):
                return f"other numbers{where}: result {i}: {why}"
    return None
