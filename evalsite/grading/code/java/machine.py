"""Finding the JDK and the libraries on this machine."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from evalsite.core.grade import HarnessError

RELEASE = 17
JARS_VARIABLE = "EVALSITE_JARS"
DEBIAN_JARS = Path("/usr/share/java")
# Each jar, and the Debian package that brings it.
LIBRARIES = {
    **{f"junit-jupiter-{part}": "junit5" for part in ("api", "engine", "params")},
    **{f"junit-platform-{part}": "junit5" for part in ("commons", "engine", "launcher")},
    "junit-vintage-engine": "junit5",
    "apiguardian-api": "junit5",
    "opentest4j": "junit5",
    "junit4": "junit4",
    "hamcrest": "junit4",
    "jsoup": "libjsoup-java",
    "lombok": "liblombok-java",
}
# Debian's junit-jupiter-params needs it for @CsvSource. Other builds have it inside.
_CSV_PARSER = "univocity-parsers"
_GET_A_JDK = (
    f"Install a JDK {RELEASE} (on Debian and Ubuntu: apt-get install openjdk-{RELEASE}-jdk) "
    "and, if it is not the one on the PATH, name its folder in JAVA_HOME."
)


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: str
    release: int

    def program(self, name: str) -> str:
        return str(self.home / "bin" / name)


def find_jdk() -> Jdk:
    named = os.environ.get("JAVA_HOME")
    compiler = shutil.which("javac", path=Path(named, "bin") if named else None)
    if not compiler:
        where = f"in {named}, which JAVA_HOME names" if named else "on the PATH"
        raise HarnessError(f"There is no Java compiler {where}. {_GET_A_JDK}")
    home = Path(compiler).resolve().parents[1]
    release = home / "release"
    text = release.read_text(errors="replace") if release.is_file() else ""
    version = re.search(r'^JAVA_VERSION="((\d+)[^"]*)"', text, re.MULTILINE)
    if not version:
        raise HarnessError(f"{compiler} lies in no JDK that states its version. {_GET_A_JDK}")
    if int(version[2]) < RELEASE:
        raise HarnessError(f"The JDK in {home} is too old, at version {version[1]}. {_GET_A_JDK}")
    return Jdk(home, version[1], int(version[2]))


def find_jars() -> dict[str, Path]:
    named = os.environ.get(JARS_VARIABLE)
    folder = Path(named).expanduser().absolute() if named else DEBIAN_JARS
    jars = {name: jar for name in (*LIBRARIES, _CSV_PARSER) if (jar := _find_jar(folder, name))}
    if missing := [name for name in LIBRARIES if name not in jars]:
        packages = " ".join(dict.fromkeys(LIBRARIES[name] for name in missing))
        install = f"install them (on Debian and Ubuntu: apt-get install {packages})"
        remedy = (
            f"Put them there, or unset {JARS_VARIABLE} and {install}."
            if named
            else f"Either {install}, or name a folder that holds all the jars in {JARS_VARIABLE}."
        )
        raise HarnessError(f"{folder} lacks the Java libraries {', '.join(missing)}. {remedy}")
    return jars


def version_of(jar: Path) -> str:
    """As its name gives it, or that of its twin with a number: Debian links the two."""
    for file in (jar, *sorted(jar.parent.glob(f"{jar.stem}-[0-9]*.jar"))):
        if (number := re.search(r"-(\d[\w.-]*)$", file.stem)) and file.samefile(jar):
            return number[1]
    return "unknown"


def _find_jar(folder: Path, name: str) -> Path | None:
    numbered = "junit-4*.jar" if name == "junit4" else f"{name}-[0-9]*.jar"
    candidates = (folder / f"{name}.jar", *sorted(folder.glob(numbered), reverse=True))
    return next((jar for jar in candidates if jar.is_file()), None)
