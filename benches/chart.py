"""A bar chart, as SVG."""

from html import escape

WIDTH, LEFT, LONGEST, ROW = 720, 130, 500, 30


def bars(title: str, seconds: dict[str, float], highlighted: str) -> str:
    height = ROW * (len(seconds) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img"',
        ' font-family="sans-serif" font-size="14" fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>',
        f'<text x="16" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, value) in enumerate(sorted(seconds.items(), key=lambda bar: bar[1])):
        top, length = 46 + ROW * row, max(1.0, LONGEST * value / max(seconds.values()))
        colour = "#0969da" if name == highlighted else "#9aa4af"
        parts += [
            f'<text x="{LEFT - 10}" y="{top + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length:.1f}" height="20" fill="{colour}"/>',
            f'<text x="{LEFT + length + 8:.1f}" y="{top + 15}">{value:.2f} s</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
