"""Comparing slots: tournaments and order statistics."""

from asyncgp._jit._compile import Array, Record, as_int, kernel, subroutine
from asyncgp._jit._random import below
from asyncgp.population._layout import NOWHERE, Population


@kernel
def beats(one: Record, other: Record, parsimony: bool) -> bool:
    return (one.key < other.key) | (parsimony & (one.key == other.key) & (one.size < other.size))


@kernel
def tournament(population: Population, stream: Record, reverse: bool) -> int:
    """The best slot of a few drawn with replacement, or with `reverse` the worst."""
    book, slots = population.book, population.slots
    holder = below(stream, book.members)
    for _ in range(book.tournament - 1):
        rival = below(stream, book.members)
        better, worse = (holder, rival) if reverse else (rival, holder)
        # Arithmetic, because a branch here would be mispredicted half the time.
        holder += beats(slots[better], slots[worse], book.parsimony) * (rival - holder)
    return holder


@kernel
def pick_parent(population: Population, stream: Record) -> tuple[int, int]:
    """A slot and its cell. A child listed as in flight has no slot, and no key yet, so a coin decides its matches."""
    book, slots = population.book, population.slots
    if book.listed_in_flight == 0:
        holder = tournament(population, stream, False)
    else:
        entrants = book.members + book.listed_in_flight
        holder = below(stream, entrants)
        for _ in range(book.tournament - 1):
            rival = below(stream, entrants)
            if max(holder, rival) >= book.members:
                holder = rival if below(stream, 2) else holder
            elif beats(slots[rival], slots[holder], book.parsimony):
                holder = rival
        if holder >= book.members:
            return as_int(NOWHERE), as_int(population.in_flight[holder - book.members])
    return holder, as_int(slots[holder].cell)


@kernel
def list_in_flight(population: Population, cell: int) -> None:
    population.individuals[cell].place_in_flight = population.book.listed_in_flight
    population.in_flight[population.book.listed_in_flight] = cell
    population.book.listed_in_flight += 1


@kernel
def unlist_in_flight(population: Population, cell: int) -> None:
    population.book.listed_in_flight -= 1
    place, last = population.individuals[cell].place_in_flight, population.in_flight[population.book.listed_in_flight]
    population.in_flight[place] = last
    population.individuals[last].place_in_flight = place


@subroutine
def partition(slots: Array, count: int, rank: int, parsimony: bool) -> None:
    """Reorders the first `count` slots so that none before `rank` is worse than it, and none after is better.

    Hoare's quickselect. The two slots after them are scratch.
    """
    pivot, spare = slots[count], count + 1
    low, high = 0, count - 1
    while low < high:
        slots[count] = slots[rank]
        left, right = low, high
        while left <= right:
            while beats(slots[left], pivot, parsimony):
                left += 1
            while beats(pivot, slots[right], parsimony):
                right -= 1
            if left <= right:
                slots[spare] = slots[left]
                slots[left] = slots[right]
                slots[right] = slots[spare]
                left += 1
                right -= 1
        if right < rank:
            low = left
        if rank < left:
            high = right
