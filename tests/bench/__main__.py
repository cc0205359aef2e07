"""The figures of docs/performance.md, on Linux. Run it on a quiet machine."""

import argparse
from pathlib import Path

from tests.bench import parallel, print_mode, server, sizes, undo


def neovim(scale):
    from tests.bench.neovim import measure

    return ((f"Neovim: {label}", figure, None) for label, figure in measure().items())


def stolen_and_all_ticks():
    """A virtual machine's host takes its cores away at times, which spoils every percentile."""
    ticks = [*map(int, Path("/proc/stat").read_text().split()[1:9])]
    return ticks[-1], sum(ticks)


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        *(print_mode.beside_a_bare_loop, print_mode.resume, print_mode.repository_map),
        *(server.start_up, server.prompts, server.keystrokes, server.code_actions),
        *(sizes.large_files, sizes.open_files, sizes.long_line_keys),
        *(sizes.long_output, sizes.late_steps, sizes.past_limits),
        *(parallel.background_start, parallel.subagents),
        *(parallel.eight_streams, parallel.idle_sessions),
        *(server.searches, server.idling, undo.undo_of_new_files, neovim),
        server.many_changes,
    )
}

parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
parser.add_argument("names", nargs="*", help=f"some of: {', '.join(BENCHMARKS)}")
parser.add_argument("--scale", type=int, default=1, help="multiplies every size")
arguments = parser.parse_args()

before = stolen_and_all_ticks()
print("| | nub | baseline | ratio |\n|---|---|---|---|")
for name in arguments.names or BENCHMARKS:
    for label, ours, theirs in BENCHMARKS[name](arguments.scale):
        beside = f"{theirs:.3g} | {ours / theirs:.2f}" if theirs else " | "
        print(f"| {label} | {ours:{',.0f' if ours >= 1000 else '.3g'}} | {beside} |", flush=True)
stolen, ticks = (now - then for now, then in zip(stolen_and_all_ticks(), before, strict=True))
print(f"| CPU time taken by the host, % | {100 * stolen / ticks:.1f} | | |")
