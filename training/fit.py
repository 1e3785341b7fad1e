"""Fits a table for each estimating tokenizer, and measures its margin on the held-out sources."""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fitcontext_service.counting.tokenizers.code_points import code_points
from fitcontext_service.counting.tokenizers.features import (
    BASE_SIZE,
    CODE_POINT_OFFSET,
    CONTEXT_SIZE,
    PADDING,
    table_indexes,
)
from fitcontext_service.counting.tokenizers.fitted import (
    UNITS_PER_CONTEXT_STEP,
    UNITS_PER_TOKEN,
    FittedTokenizer,
    Table,
)
from training.samples import Sample, read_samples
from training.targets import REFERENCES, is_held_out, reference_count

Matrix = NDArray[np.float32]
"""One column for each table: they share their features, so they are solved together."""

# Short windows say which characters a token belongs to, which takes far less text to learn than totals would.
WINDOW = 16
# Whole samples weigh more, as their totals are what is used. They teach the table to offset errors that add up.
SAMPLE_WEIGHT = 0.05
BASE_RIDGE = 1.0
CONTEXT_RIDGE = 16.0
# Neighbours in the base table share a term: a Unicode block, or the pairs that end in one ASCII character.
BLOCK = 128
ITERATIONS = 80
COVERAGE = 0.99


def window_matrix(samples: list[Sample]) -> tuple[sparse.csr_array, Matrix, NDArray[np.intp]]:
    """For each window: how often it uses each table entry, its true counts, and the sample that it is from."""
    columns, lengths, counts = [], [], []
    for sample in samples:
        base, context = table_indexes(code_points(PADDING + sample.text), all_ascii=False)
        columns.append(np.column_stack([base.clip(max=BASE_SIZE - 1), context + BASE_SIZE]).astype(np.int32).ravel())
        starts = np.arange(0, len(sample.text), WINDOW)
        lengths.append(np.diff(starts, append=len(sample.text)))
        by_character = np.column_stack([np.frombuffer(sample.starts[name], np.uint8) for name in REFERENCES])
        counts.append(np.add.reduceat(by_character, starts, dtype=np.float32))
    row_ends = np.concatenate([[0], *lengths]).cumsum().astype(np.int32) * 2
    entries = np.concatenate(columns)
    shape = (len(row_ends) - 1, BASE_SIZE + CONTEXT_SIZE)
    uses = sparse.csr_array((np.ones(len(entries), np.float32), entries, row_ends), shape)
    uses.sum_duplicates()
    return uses, np.concatenate(counts), np.repeat(np.arange(len(samples)), [len(windows) for windows in lengths])


def membership(groups: NDArray[np.intp], height: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(groups), np.float32), (np.arange(len(groups)), groups)), (height, groups.max() + 1)
    )


def fit_tables(samples: list[Sample]) -> dict[str, Table]:
    uses, counts, owners = window_matrix(samples)
    in_sample = membership(owners, len(owners))
    context = regress(uses, counts, in_sample)[BASE_SIZE:]
    steps = np.rint(context * (UNITS_PER_TOKEN / UNITS_PER_CONTEXT_STEP)).clip(-127, 127)
    # Rounding a common entry, such as four spaces, biases whole kinds of text. The finer base table makes up for it.
    rest = counts - uses[:, BASE_SIZE:] @ (steps * np.float32(UNITS_PER_CONTEXT_STEP / UNITS_PER_TOKEN))
    base = regress(uses[:, :BASE_SIZE], rest, in_sample)
    # No reference tokenizer takes surrogates. A provider that does sees the three bytes of U+FFFD.
    base[CODE_POINT_OFFSET + 0xD800 : CODE_POINT_OFFSET + 0xE000] = 3
    units = np.rint(base * UNITS_PER_TOKEN)
    return {
        name: Table(units[:, column].astype(np.int16), steps[:, column].astype(np.int8), margin_percent=0)
        for column, name in enumerate(REFERENCES)
    }


def regress(uses: sparse.csr_array, counts: Matrix, in_sample: sparse.csr_array) -> Matrix:
    """Ridge regression of window and sample counts on table entries, base entries first."""
    entries = uses.shape[1]
    expand = sparse.hstack(
        [sparse.eye_array(entries, dtype=np.float32), membership(np.arange(BASE_SIZE) // BLOCK, entries)], format="csr"
    )
    ridge: Matrix = np.full((expand.shape[1], 1), 0.01, np.float32)
    ridge[:BASE_SIZE], ridge[BASE_SIZE:entries] = BASE_RIDGE, CONTEXT_RIDGE

    def back(errors: Matrix) -> Matrix:
        weighted = errors + np.float32(SAMPLE_WEIGHT) * (in_sample @ (in_sample.T @ errors))
        return np.asarray(expand.T @ (uses.T @ weighted))

    squares = np.asarray(uses.power(2).sum(axis=0)) + SAMPLE_WEIGHT * (in_sample.T @ uses).power(2).sum(axis=0)
    diagonal = (expand.T @ squares).astype(np.float32)[:, None] + ridge
    terms = conjugate_gradients(lambda x: back(uses @ (expand @ x)) + ridge * x, back(counts), diagonal)
    return np.asarray(expand @ terms)


def conjugate_gradients(apply: Callable[[Matrix], Matrix], target: Matrix, diagonal: Matrix) -> Matrix:
    """Solve apply(x) = target, column by column. scipy's solver takes one column at a time, at four times the cost."""

    def dot(left: Matrix, right: Matrix) -> Matrix:
        return np.asarray(np.einsum("ij,ij->j", left, right, dtype=np.float64), np.float32)

    solution, residual = np.zeros_like(target), target.copy()
    direction = residual / diagonal
    size = dot(residual, direction)
    for _ in range(ITERATIONS):
        applied = apply(direction)
        step = size / dot(direction, applied)
        solution += step * direction
        residual -= step * applied
        scaled = residual / diagonal
        previous, size = size, dot(residual, scaled)
        direction = scaled + size / previous * direction
    return solution


def margin_percent(name: str, table: Table, unseen: list[Sample]) -> int:
    estimates = FittedTokenizer(name, table).count([sample.text for sample in unseen])
    needed = [reference_count(sample, name) / estimate for sample, estimate in zip(unseen, estimates, strict=True)]
    return math.ceil(100 * (np.quantile(needed, COVERAGE) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="the output of training.label")
    parser.add_argument("tables", type=Path, help="the folder to write to")
    parser.add_argument("--independent", type=Path, help="counted samples of other origin that margins must also cover")
    arguments = parser.parse_args()

    samples = read_samples(arguments.labelled)
    tables = fit_tables([sample for sample in samples if not is_held_out(sample)])
    unseen = [[sample for sample in samples if is_held_out(sample)]]
    if arguments.independent:
        unseen.append(read_samples(arguments.independent))
    for name, fitted in tables.items():
        table = replace(fitted, margin_percent=max(margin_percent(name, fitted, each) for each in unseen))
        path = arguments.tables / f"{name}.npz"
        with path.open("wb") as file:
            table.write(file)
        print(f"{path.name}: margin {table.margin_percent}%, {path.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
