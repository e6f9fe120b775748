"""Small packages, archives, repositories and registries, made as a user would make them."""

import hashlib
import json
import shutil
import subprocess
import zipfile

from click.testing import CliRunner


def call(command, *arguments):
    result = CliRunner().invoke(command.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def bench_toml(name, extra=""):
    return f'name = "{name}"\nsummary = "A bench"\nkind = "game"\nfactory = "game:create"\n{extra}'


def make_package(folder, name=None, version="1.0", extra="", bench=None, bench_extra=""):
    name = name or folder.name
    bench = bench or name
    table = f'[package]\nname = "{name}"\nversion = "{version}"\nsummary = "About {name}"\n{extra}'
    files = {"package.toml": table, f"benches/{bench}/bench.toml": bench_toml(bench, bench_extra)}
    return write(folder, files)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, tag=None):
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Change")
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


def pack(folder, target, form="gztar"):
    return shutil.make_archive(target, form, folder.parent, folder.name)


def publish(registry, name, version="1.0", extra="", bench=None, **entry):
    """Add one version of a package to a registry's folder."""
    folder = make_package(
        registry.parent / "published" / version / name, name, version, extra, bench
    )
    archive = registry / f"{name}-{version}.tar.gz"
    pack(folder, registry / f"{name}-{version}")
    index = registry / "index.json"
    entries = json.loads(index.read_text())["packages"] if index.exists() else []
    entries.append(
        {
            "name": name,
            "version": version,
            "archive": archive.name,
            "sha256": hashlib.sha256(archive.read_bytes()).hexdigest(),
            "benches": [bench or name],
        }
        | entry
    )
    index.write_text(json.dumps({"format_version": 1, "packages": entries}))
    return archive


def make_wheel(folder, name, code="", requires=()):
    wheel = folder / f"{name}-1.0-py3-none-any.whl"
    needs = "".join(f"Requires-Dist: {need}\n" for need in requires)
    with zipfile.ZipFile(wheel, "w") as zipped:
        zipped.writestr(f"{name}.py", code)
        info = f"{name}-1.0.dist-info"
        zipped.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}"
        )
        zipped.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        zipped.writestr(f"{info}/RECORD", "")
    return wheel
