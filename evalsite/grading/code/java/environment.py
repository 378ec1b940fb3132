"""Finding the JDK and libraries, and building the folder from which Java tests are launched.

The folder holds the launcher, its libraries, and a class-data archive of the compiler and JUnit,
which saves most of each JVM's start-up time.
"""

import logging
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import PIPE, STDOUT
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from evalsite.core.grade import HarnessError
from evalsite.core.hashing import digest, sha256
from evalsite.errors import CheckFailed, EvalsiteError
from evalsite.grading.code.java.protocol import LauncherCall, without_warning
from evalsite.grading.code.java.sources import sources
from evalsite.grading.code.toolchain import trimmed
from evalsite.util.cache import build_once, cache_folder

HEAP_MIB = 1024
LOCALE = {"LC_ALL": "C.UTF-8", "TZ": "UTC"}
_LAUNCHER = Path(__file__).with_name("launcher")
_LAST_WITH_A_MANAGER = 23  # later releases of Java have no security manager
_OPTIONS = (
    *(f"-Xmx{HEAP_MIB}m", "-Xms128m", "-Xss8m", "-XX:+ExitOnOutOfMemoryError"),
    *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xlog:disable"),
    # What a program sees does not depend on the machine.
    *("-XX:ActiveProcessorCount=2", "-Djava.awt.headless=true", "-Duser.timezone=UTC"),
    *("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"),
    "-XX:+DisableAttachMechanism",  # by which `jcmd` would dump the heap
    # Stack traces are kept even for an exception that is thrown often.
    "-XX:-OmitStackTraceInFastThrow",
)

log = logging.getLogger(__name__)


class JavaEnvironment:
    """The cache folder with the Java test launcher and its libraries, built for this JDK."""

    def __init__(self) -> None:
        self.jdk, self.jars = find_jdk(), find_jars()
        files = (*self.jars.values(), *sorted(_LAUNCHER.iterdir()))
        contents = [sha256(file.read_bytes()) for file in files]
        self.fingerprint = digest([self.jdk.version, contents, _OPTIONS])[:12]
        # The archive is of use only to the JDK that made it.
        name = digest([self.fingerprint, str(self.jdk.home)])[:12]
        self.folder = cache_folder() / "environments" / f"java-{name}"
        self._jar = self.folder / "launcher.jar"
        self._lombok = self.folder / "lombok.jar"
        self._archive = self.folder / "classes.jsa"

    def is_built(self) -> bool:
        return all(file.is_file() for file in (self._jar, self._lombok, self._archive))

    def command(self) -> list[str]:
        return self._java(f"-XX:SharedArchiveFile={self._archive}")

    def versions(self) -> dict[str, Any]:
        libraries = {name: version_of(jar) for name, jar in self.jars.items()}
        return {"jdk": self.jdk.version, "libraries": libraries, "fingerprint": self.fingerprint}

    @cached_property
    def junit_classes(self) -> frozenset[str]:
        with ZipFile(self._jar) as jar:
            names = (name.removesuffix(".class").replace("/", ".") for name in jar.namelist())
            return frozenset(n for n in names if n.startswith(("org.junit.", "org.hamcrest.")))

    def build(self) -> None:
        build_once(self.folder, "the Java environment", self.is_built, self._build)

    def _build(self) -> None:
        """Build the jars in their final place, then the class archive, which names them by path."""
        log.info("Building the Java environment")
        self.folder.mkdir(exist_ok=True)
        self._archive.unlink(missing_ok=True)
        with TemporaryDirectory(dir=self.folder) as scratch:
            self._write_jar(Path(scratch))
            shutil.copyfile(self.jars["lombok"], self._lombok)
            classes, archive = Path(scratch, "classes.txt"), Path(scratch, "classes.jsa")
            self._warm_up(classes)
            dump = (f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={archive}")
            _step("archive the classes", self._java("-Xshare:dump", *dump))
            # The sandbox may read them as another user.
            self.folder.chmod(0o755)
            for file in (self._jar, self._lombok, archive):
                file.chmod(0o644)
            archive.replace(self._archive)  # last and in one step: it marks the build as complete

    def _write_jar(self, scratch: Path) -> None:
        """Merge the launcher and libraries into one uncompressed jar, which opens much faster."""
        with ZipFile(self._jar, "w") as jar:
            for name, library in self.jars.items():
                if name != "lombok":  # which loads its classes from a jar of its own
                    _copy_entries(library, jar)
        javac = [self.jdk.program("javac"), "--release", str(RELEASE), "-XDstringConcat=inline"]
        files = map(str, _LAUNCHER.glob("*.java"))
        _step("compile the launcher", [*javac, "-cp", str(self._jar), "-d", str(scratch), *files])
        with ZipFile(self._jar, "a") as jar:
            for file in scratch.rglob("*.class"):
                jar.write(file, file.relative_to(scratch))

    def _warm_up(self, classes: Path) -> None:
        tests = (_LAUNCHER / "WarmUp.java.txt").read_text(encoding="utf-8")
        exchange = LauncherCall(sources("", tests, ()))
        command = self._java(f"-XX:DumpLoadedClassList={classes}")
        said = _step("run a sample test", command, exchange.request).decode(errors="replace")
        ending, details = exchange.verdict(without_warning(said).encode()) or (None, said)
        if ending != "passed":
            raise _failure("pass a sample test", details)

    def _java(self, *options: str) -> list[str]:
        launcher = ["-cp", f"{self._jar}:{self._lombok}", "evalsite.Launcher", str(RELEASE)]
        confined = ["-Djava.security.manager=allow"] * (self.jdk.release <= _LAST_WITH_A_MANAGER)
        return [self.jdk.program("java"), *_OPTIONS, *confined, *options, *launcher]


def _copy_entries(library: Path, jar: ZipFile) -> None:
    present = {*jar.namelist(), "module-info.class"}
    try:
        with ZipFile(library) as source:
            for name in source.namelist():
                if name not in present and not name.startswith("META-INF/"):
                    jar.writestr(name, source.read(name))
    except BadZipFile as error:
        raise EvalsiteError(f"{library} is damaged ({error}). Install it again.") from error


def _step(aim: str, command: list[str], stdin: bytes = b"") -> bytes:
    env = {**LOCALE, "REPORT_FD": "1"}
    done = subprocess.run(command, input=stdin, stdout=PIPE, stderr=STDOUT, env=env)
    if done.returncode:
        raise _failure(aim, done.stdout.decode(errors="replace"))
    return done.stdout


def _failure(aim: str, output: str) -> CheckFailed:
    return CheckFailed(
        f"Java could not {aim}:\n{trimmed(output)}\n"
        "The JDK and the libraries must suit each other. "
        f"Name a JDK {RELEASE} in JAVA_HOME, or other jars in {JARS_VARIABLE}, "
        "then run `evalsite prepare` again."
    )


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
    """A jar's version, from its file name or from a versioned link to it, as Debian has."""
    for file in (jar, *sorted(jar.parent.glob(f"{jar.stem}-[0-9]*.jar"))):
        if (number := re.search(r"-(\d[\w.-]*)$", file.stem)) and file.samefile(jar):
            return number[1]
    return "unknown"


def _find_jar(folder: Path, name: str) -> Path | None:
    numbered = "junit-4*.jar" if name == "junit4" else f"{name}-[0-9]*.jar"
    candidates = (folder / f"{name}.jar", *sorted(folder.glob(numbered), reverse=True))
    return next((jar for jar in candidates if jar.is_file()), None)
