"""Prints a figure beside its baselines."""


def report(what: str, figure: float, unit: str, *baselines: tuple[str, float]) -> None:
    for name, baseline in baselines:
        own = f"  {what:<30}{figure:>10,.2f} {unit:<4}" if what else " " * 47
        print(f"{own}{figure / baseline:>9.3f} x {name} ({baseline:,.2f} {unit})", flush=True)
        what = ""
