import asyncgp as gp
from scenarios.command import Command, save_history

QUICK_MATINGS = 3000


def solve(name, description, arguments, problem, plan, *, matings):
    """Searches until the loss is zero or the matings are spent, as the command line asks."""
    options = Command(description).parse(arguments)
    stop = gp.Stop(loss=0, matings=QUICK_MATINGS if options.quick else matings)
    result = gp.run(problem, plan, stop=stop, seed=options.seed)
    print(f"after {result.matings:,} matings and {result.seconds:.1f} s, with {result.best.size} nodes:\n{result.best}")
    save_history(result, options.out / f"{name}.csv")
    return result
