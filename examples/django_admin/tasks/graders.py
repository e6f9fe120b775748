import csv


def exported_austen(state):
    files = [data for name, data in state.downloads.items() if name.endswith(".csv")]
    if not files:
        return False, "no CSV file was downloaded"
    rows = csv.DictReader(files[-1].decode("utf-8-sig").splitlines())
    titles = sorted(row.get("title", "") for row in rows)
    return titles == ["Emma", "Persuasion"] and not state.mutations, f"exported: {titles}"
