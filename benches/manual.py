"""Puts results into the manual, each table between its two markers."""

import re
from pathlib import Path

import chart
from compare import CHECK, FIRST_PING, PING, SCENARIOS, Results
from cost import Cost
from growth import FLEET, HOSTS, Growth

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
LARGE_FLEET = 10_000


def table(heading: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def comparison(results: Results) -> dict[str, str]:
    names = [name for name in dict.fromkeys(tool for tool, _, _ in results) if name != "ssh"]
    sizes = sorted({size for _, size, _ in results})
    rows = []
    for scenario in SCENARIOS:
        for size in sizes:
            seconds = {name: cost.seconds for name in names if (cost := results.get((name, size, scenario)))}
            cells = [f"{seconds[name]:.2f}" if name in seconds else "" for name in names]
            own, ssh = seconds.pop("brine"), results["ssh", size, PING].seconds
            lead = f"{min(seconds.values()) / own:.0f}" if seconds else ""
            rows.append(
                [scenario if size == sizes[0] else "", str(size), f"{ssh:.2f}", *cells, f"{own / ssh:.2f}", lead]
            )
    traffic = [
        [scenario, *(f"{results[name, sizes[0], scenario].wire_bytes / sizes[0] / 1e3:,.0f}" for name in names)]
        for scenario in [FIRST_PING, CHECK]
    ]
    return {
        "times": table(["Seconds", "Hosts", "ssh", *names, "brine ÷ ssh", "Fastest peer ÷ brine"], rows),
        "traffic": table(["kB for a host", *names], traffic),
    }


def picture(results: Results) -> str:
    """For the most hosts that every tool ran on."""
    size = min(max(size for tool, size, _ in results if tool == name) for name, _, _ in results)
    seconds = {tool: cost.seconds for (tool, hosts, what), cost in results.items() if (hosts, what) == (size, CHECK)}
    seconds["ssh HOST true"] = results["ssh", size, PING].seconds
    return chart.bars(f"Checking 50 states on {size} host{'s' * (size > 1)}, with nothing to change", seconds, "brine")


def times(costs: dict[str, Cost]) -> str:
    return table(["", "Seconds"], [[name, f"{cost.seconds:.2f}"] for name, cost in costs.items()])


def ratios(costs: dict[str, Cost]) -> str:
    """To the first."""
    floor = next(iter(costs.values())).seconds
    rows = [[name, f"{cost.seconds:.2f}", f"{cost.seconds / floor:.2f}"] for name, cost in costs.items()]
    return table(["", "Seconds", "Ratio"], rows)


def widths(costs: dict[int, tuple[Cost, Cost]]) -> str:
    rows = [
        [str(width), f"{near.seconds:.2f}", f"{far.seconds:.2f}", f"{near.memory_bytes / 1e6:.0f}"]
        for width, (near, far) in costs.items()
    ]
    return table(["`--max-procs`", "Seconds, near", "Seconds, 100 ms away", "Memory, MB"], rows)


def scaling(growths: list[Growth]) -> dict[str, str]:
    rows = [
        [
            growth.what,
            f"{growth.size:,} → {10 * growth.size:,}",
            f"{growth.usual.seconds:.2f} → {growth.tenfold.seconds:.2f}",
            f"{growth.usual.cpu_seconds:.2f} → {growth.tenfold.cpu_seconds:.2f}",
            f"{growth.usual.memory_bytes / 1e6:.0f} → {growth.tenfold.memory_bytes / 1e6:.0f}",
        ]
        for growth in growths
    ]
    (fleet,) = (growth for growth in growths if growth.what == HOSTS)
    cpu, wire = fleet.tenfold.cpu_seconds / FLEET, fleet.tenfold.wire_bytes / FLEET
    memory = (fleet.tenfold.memory_bytes - fleet.usual.memory_bytes) / (FLEET - fleet.size)
    projected = [
        ["CPU", f"{cpu * 1e3:.1f} ms", f"{cpu * LARGE_FLEET:.0f} s"],
        ["Memory", f"{memory / 1e3:.0f} kB", f"{memory * LARGE_FLEET / 1e9:.1f} GB"],
        ["Traffic", f"{wire / 1e3:.0f} kB", f"{wire * LARGE_FLEET / 1e6:.0f} MB"],
    ]
    return {
        "growth": table(["", "Size", "Seconds", "CPU seconds", "Memory, MB"], rows),
        "projection": table(["Controller", "Each host", f"{LARGE_FLEET:,} hosts"], projected),
    }


def update(tables: dict[str, str]) -> None:
    def fill(found: re.Match[str]) -> str:
        name = found[1]
        return f"<!-- {name} -->\n{tables[name]}<!-- /{name} -->" if name in tables else found[0]

    PAGE.write_text(re.sub(r"<!-- (\w+) -->.*?<!-- /\1 -->", fill, PAGE.read_text(), flags=re.DOTALL))
