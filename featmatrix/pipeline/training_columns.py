"""Which of a matrix's columns the user's lists of names and sets mean."""

from collections.abc import Iterable, Sequence

from featmatrix.errors import InputError, some, unknown
from featmatrix.formats.matrix import Matrix
from featmatrix.spec import parse, split_list


def items_of(lists: str | Iterable[object] | None, matrix: Matrix) -> list[str]:
    """The items of comma-separated lists. A column's own name is one item, whatever it holds."""
    texts = [] if lists is None else [lists] if isinstance(lists, str) else map(str, lists)
    return [item for text in texts for item in ([text] if text in matrix.names else split_list(text))]


def column_named(item: str, matrix: Matrix) -> str | None:
    """The column that a spec names, however its blanks and parameters are arranged."""

    def plain(text: str) -> object:
        try:
            spec = parse(text)
        except InputError:
            return text
        return spec.name, sorted(spec.params), spec.cutoff

    return (
        item
        if item in matrix.names
        else next((one for one in matrix.names if plain(one) == plain(item)), None)
    )


def columns_of(lists: str | Sequence[object] | None, matrix: Matrix) -> list[str]:
    """The columns that a list of names and sets means, in the matrix's order; all of them for no list."""
    sets, wanted = matrix.recipe.get("sets", {}), set()
    for item in items_of(lists, matrix):
        if column := column_named(item, matrix):
            wanted.add(column)
        elif members := set(sets.get(item, ())) & set(matrix.names):
            wanted |= members
            if lacking := [name for name in sets[item] if name not in members]:
                raise InputError(
                    f"the matrix lacks {some(lacking)} of the set '{item}': build it with --features {item}"
                )
        else:
            from featmatrix.features.sets import SETS

            if item in SETS:
                raise InputError(
                    f"the matrix does not hold the set '{item}': build it with --features {item}"
                )
            raise unknown("matrix column", item, [*matrix.names, *sets])
    return [name for name in matrix.names if name in wanted or not wanted]
