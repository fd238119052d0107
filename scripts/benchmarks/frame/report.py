"""The results, as a Markdown table."""

from .rows import Figure, Row


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cell(figure: Figure, unit: str) -> str:
    text = f"{number(figure.median)} {unit}"
    if len(figure.values) > 1:
        text += f" ({number(min(figure.values))}–{number(max(figure.values))})"
    if figure.cpu_seconds is not None and figure.median >= 0.5:
        text += f"; CPU {number(figure.cpu_seconds)} s; +{figure.peak_mebibytes:,.0f} MiB"
    return text


def table(rows: list[Row]) -> str:
    lines = ["| Work | minidfs | Peer | Its figure | Ratio | Goal |", "|---|---|---|---|--:|--:|"]
    for row in (row for row in rows if "minidfs" in row.figures):
        start = f"| {row.work} | {cell(row.figures['minidfs'], row.unit)} |"
        for peer in (who for who in row.figures if who != "minidfs"):
            goal = row.goals.get(peer)
            verdict = "" if goal is None else f"{goal:.3g}×" + (" **missed**" if row.misses(peer) else "")
            lines.append(
                f"{start} {peer} | {cell(row.figures[peer], row.unit)} | {number(row.ratio(peer))}× | {verdict} |"
            )
            start = "| | |"
        if len(row.figures) == 1:
            lines.append(f"{start} | | | |")
    return "\n".join(lines)
