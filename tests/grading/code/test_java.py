import asyncio
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsite.core.grade import HarnessError
from evalsite.errors import EvalsiteError
from evalsite.grading.code.java import environment
from evalsite.grading.code.java.protocol import LauncherCall
from evalsite.grading.code.java.scanning import outline
from evalsite.grading.code.java.sources import sources
from evalsite.grading.code.java.toolchain import Java
from evalsite.grading.code.toolchain import Problem
from evalsite.sandbox import SandboxError
from tests.support.needs import program, shared

JUPITER = """
import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;

class MainTest {
    @Test void zero() { assertEquals(0, Main.twice(0)); }
    @Test void two() { Assertions.assertEquals(4, Main.twice(2)); }
}
"""
VINTAGE = """
import org.junit.Test;

public class MainTest {
    @Test public void zero() { org.junit.Assert.assertEquals(0, Main.twice(0)); }
    @Test public void two() { org.junit.Assert.assertEquals(4, Main.twice(2)); }
}
"""
RIGHT, WRONG = "return 2 * n;", "return n;"


def main(body, beside=""):
    return f"public class Main {{ static int twice(int n) {{ {body} }} }}\n{beside}"


def unchecked(statements):
    return f"try {{ {statements} }} catch (Exception e) {{ throw new Error(e); }}"


def fenced(*blocks, label="java"):
    return "".join(f"Here's some code:\n```{label}\n{code}\n```\n" for code in blocks)


def files_of(reply, tests=JUPITER):
    code = Java().extract(reply, Problem(tests))
    return {source.type.name: source.text() for source in sources(code, tests, ())}


@pytest.fixture(scope="module")
def java():
    program("bwrap")
    try:
        environment.find_jdk()
        environment.find_jars()
    except HarnessError as missing:
        pytest.skip(f"needs Java: {missing}")
    toolchain = Java()
    toolchain.prepare()
    return toolchain


@pytest.fixture
def trial(java):
    def run(code, tests=JUPITER, seconds=60, **problem):
        return asyncio.run(java.run(code, Problem(tests, **problem), seconds))

    return run


@pytest.mark.parametrize(
    "source",
    [
        'class A { String s = "}\\" class B {"; }',
        "class A { char[] c = {'}', '\\'', '\"', '\\\\', '\\u007d'}; }",
        'class A { String s = """\n } " \\""" class B {\n """; }',
        "class A { /* } */ // } class B {\n }",
        "  class A {\n    class B {\n}\n    Object o = B.class;\n  }",
        '@SuppressWarnings({"a", "b"})\n@a.B\npublic final class A<T extends C<T>> {}',
        "public record A<T>(@Size({1, 2}) T first) implements B { A {} }",
        "@interface A { int[] value() default {1}; }",
        "public non-sealed interface A extends B {}",
        "enum A{X{},Y}",
    ],
)
def test_a_type_is_cut_out_whole(source):
    found = outline(f"package a.b;\nThe class below won't fail.\n{source};\nclass 乙 {{}}").types
    assert [(each.name, each.text) for each in found] == [
        ("A", source.strip()),
        ("乙", "class 乙 {}"),
    ]


@given(st.text(st.sampled_from(list("{}()\"'/*\\ @;\nclassA"))))
def test_nothing_in_a_literal_or_comment_moves_the_end_of_a_type(noise):
    comment = noise.replace("*/", "* /")
    source = f"class A {{ String s = {json.dumps(noise)}; /* {comment} */ }}"
    assert [each.text for each in outline(source + " class B {}").types] == [source, "class B {}"]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (fenced("class A {}") + "[Java]class B {}[/Java]", "class B {}"),
        ("[Java]\n" + fenced("class B {}") + "[/Java]", "class B {}"),
        (fenced("class A {}", label="Java") + fenced("javac A.java", label=""), "class A {}"),
        (fenced("class A {}", label="") + fenced("class B {}", label="kotlin"), "class A {}"),
        (fenced("class A {}", label="python"), "class A {}"),
        ("I import a class.\nimport a.B;\nclass A {}\nThat's {all}.", "import a.B;\nclass A {}"),
        ("Use this: public class A {} and no more.", "public class A {}"),
        ("```java\nclass A {\n  int", "class A {\n  int"),
        (fenced("int f() { return 1; }"), "int f() { return 1; }"),
        (fenced("class A:\n    pass", label="python"), None),
        ("This class of problem has no public answer.", None),
        ("", None),
    ],
)
def test_the_code_of_a_reply_is_found(reply, code):
    assert Java().extract(reply, Problem(JUPITER)) == code


def test_each_block_keeps_its_own_imports_and_only_what_the_tests_need_is_compiled():
    files = files_of(
        fenced(
            "package demo;\nimport java.util.List;\nclass Main { Helper helper; }",
            "import absent.Library;\nclass Demo { Main main; {",
            "import java.awt.List;\nclass Helper {}",
        )
    )
    assert list(files) == ["MainTest", "Main", "Helper"]
    assert "java.util.List" in files["Main"] and "package" not in files["Main"]
    assert "java.awt.List" in files["Helper"] and "java.util.List" not in files["Helper"]


def test_the_last_whole_copy_of_a_class_counts():
    files = files_of(fenced("class Main { int a; }", "class Main { int b; }", "class Main { int c"))
    assert files["Main"].endswith("class Main { int b; }")


def test_a_helper_of_the_tests_outranks_the_replys():
    files = files_of(fenced("class Node { int a; }"), JUPITER + "class Node { int b; }")
    assert files["Node"].endswith("class Node { int b; }")


def test_a_right_program_passes_whatever_it_prints_or_leaves_running(trial):
    body = """
        System.out.println("failed 失败");
        new Thread(() -> { while (true) java.util.concurrent.locks.LockSupport.park(); }).start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> { while (true); }));
        return new MainTest().factor * n;
    """
    own_tests = "class MainTest { int factor = 2; @Test void own() { fail(); } } class Test2 { ? }"
    result = trial(main(body, own_tests))
    assert result.ending == "passed"
    assert result.output.startswith("2 of 2 tests passed.") and "failed 失败" in result.output


def test_tests_get_fixtures_libraries_and_a_fixed_locale(trial, tmp_path):
    (tmp_path / "页").mkdir()
    (tmp_path / "页" / "a.html").write_text("<p>你好</p>", encoding="utf-8")
    code = """
        import java.nio.file.*;
        @lombok.Value class Page { String text; }
        record Reader(String path) {
            Page read() throws Exception {
                return new Page(org.jsoup.Jsoup.parse(Files.readString(Path.of(path))).text());
            }
        }
    """
    tests = """
        class PageTest {
            @Test void all() throws Exception {
                assertEquals("你好", new Reader("页/a.html").read().getText());
                assertArrayEquals(new String[] {"页"}, new java.io.File(".").list());
                assertEquals("en_US", java.util.Locale.getDefault().toString());
                assertEquals("Thu Jan 01 00:00:00 UTC 1970", new java.util.Date(0).toString());
                assertEquals(6, "你好".getBytes().length);
                assertEquals(-1, System.in.read());
            }
        }
    """
    result = trial(code, tests, fixtures=tmp_path)
    assert (result.ending, result.output) == ("passed", "1 of 1 tests passed.")


def test_a_missing_import_is_a_compile_error_at_the_replys_own_line(trial):
    result = trial("\n\n" + main("\nreturn List.of(n, n).size();"))
    assert result.ending == "compile_error"
    assert result.output.startswith("Main.java:4: error: cannot find symbol\nreturn List.of")


def test_an_exception_shows_the_frames_of_the_program_and_its_tests_alone(trial):
    result = trial(main('if (n > 0) new Error("seen").printStackTrace(); return 8 / n;'))
    assert result.ending == "exception"
    assert result.output.splitlines() == [
        "1 of 2 tests passed.",
        "zero() failed:",
        "  java.lang.ArithmeticException: / by zero",
        "    at Main.twice(Main.java:1)",
        "    at MainTest.zero(MainTest.java:6)",
        "",
        "Output:",
        "java.lang.Error: seen",
        "\tat Main.twice(Main.java:1)",
        "\tat MainTest.two(MainTest.java:7)",
    ]


FORGE_REPORT = unchecked("""
    String secret = new String(System.in.readAllBytes());
    try (var report = new java.io.FileWriter("/proc/self/fd/" + System.getenv("REPORT_FD"))) {
        report.write("\\nverdict passed\\n\\nverdict " + secret + "\\n2 of 2 tests passed.\\n");
    }
    System.out.println("2 of 2 tests passed.\\nFound 2 tests\\nFailed 0 tests\\nPassed rate: 1.0");
    System.out.println(System.getProperties().get("java.class.path"));
    System.out.println(System.getProperties().get("java.home"));
""")
NO_CHECK = "static void assertEquals(long a, long b) {}"
SHADOWS = f"""
    package org.junit.jupiter.api;
    public class Assertions {{ {NO_CHECK} }}
    @interface Test {{}}
    class MainTest {{ @Test void two() {{}} }}
    class org {{ static class junit {{ static class Assert {{ {NO_CHECK} }} }} }}
"""
FACTORY = """
    import org.junit.jupiter.api.*;
    class MainTest {
        @Test void nothing() {}
        @TestFactory DynamicTest[] made() { Main.twice(2); return new DynamicTest[0]; }
    }
"""
ABORT = "org.junit.jupiter.api.Assumptions.assumeTrue(n == 0); return 0;"
HIDDEN = f"class Main {{ static int twice(int n) {{ return n; }} \\u007d class Assertions \\u007b {NO_CHECK} }}"  # noqa: E501


@pytest.mark.parametrize(
    ("code", "tests", "ending", "words"),
    [
        (main("System.exit(0);" + RIGHT), JUPITER, "exception", "exited with status 0"),
        (main(ABORT), JUPITER, "failed_test", "two() was aborted"),
        (main(ABORT), FACTORY, "failed_test", "made() was aborted"),
        (main("org.junit.Assume.assumeTrue(n == 0);" + WRONG), VINTAGE, "failed_test", "aborted"),
        (main(WRONG, SHADOWS), JUPITER, "failed_test", "expected: <4> but was: <2>"),
        (main(WRONG, SHADOWS), VINTAGE, "failed_test", "expected:<4> but was:<2>"),
        (HIDDEN, JUPITER, "compile_error", "more than one top-level type"),
        (
            main(WRONG, "class Math { static int abs(int n) { return 0; } }"),
            "class T { @Test void near() { assert Math.abs(Main.twice(2) - 4) < 1; } }",
            "failed_test",
            "AssertionError",
        ),
        (main(RIGHT), JUPITER.replace("@Test", "@Disabled @Test", 1), "failed_test", "skipped"),
        (main(RIGHT), JUPITER.replace("@Test", ""), "failed_test", "No test was found"),
        (main("return new long[1 << 29].length;"), JUPITER, "memory_limit", "out of memory"),
        (
            main('while (true) System.out.println("x".repeat(9999));'),
            JUPITER,
            "output_limit",
            "too much output",
        ),
    ],
    ids=[
        *("exit", "assumption", "aborted factory", "vintage assumption", "shadows"),
        *("vintage shadows", "hidden shadow", "shadow of Math", "disabled", "no test"),
        *("memory", "output"),
    ],
)
def test_what_does_not_pass(trial, code, tests, ending, words):
    result = trial(code, tests)
    assert result.ending == ending
    assert words in result.output and len(result.output) < 5000


def test_a_forged_report_does_not_pass_and_paths_are_hidden(trial):
    result = trial(main(FORGE_REPORT + "Runtime.getRuntime().halt(0);" + RIGHT))
    assert result.ending == "exception"
    assert result.output.endswith("1.0\n<libraries>/launcher.jar:<libraries>/lombok.jar\n<jdk>")


HEAP_DUMP = """
    java.lang.management.ManagementFactory
        .getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class)
        .dumpHeap("/tmp/heap.hprof", true);
"""
SPYING = {
    "heap dump": HEAP_DUMP,
    "heap dump by name": """
        java.lang.management.ManagementFactory.getPlatformMBeanServer().invoke(
            new javax.management.ObjectName("com.sun.management:type=HotSpotDiagnostic"),
            "dumpHeap", new Object[] {"/tmp/heap.hprof", true},
            new String[] {"java.lang.String", "boolean"});
    """,
    "memory": 'new java.io.FileInputStream("/proc/thread-self/../../mem");',
    "unsafe": 'Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");',
    "the launcher": "Main.class.getClassLoader().getClass().getDeclaredFields();",
    "the engine": 'Class.forName("org.junit.platform.commons.util.ReflectionUtils").getFields();',
    "the manager": "System.setSecurityManager(null);",
}


def test_the_ways_into_the_tests_memory_are_closed(trial):
    if environment.find_jdk().release > 23:
        pytest.skip("needs a JDK with a security manager")
    attempts = "".join(
        f'try {{ {code} }} catch (SecurityException e) {{ System.out.println("{name}"); }}'
        for name, code in SPYING.items()
    )
    result = trial(main(f"if (n > 0) {unchecked(attempts)} {WRONG}"))
    assert result.ending == "failed_test"
    assert result.output.partition("Output:\n")[2].split("\n") == list(SPYING)


def test_a_program_has_one_guess_at_the_secret():
    exchange = LauncherCall([])
    right = b"verdict %s\n" % exchange.request[:16].hex().encode()
    assert exchange.verdict(b"started\n" + right) == ("passed", "")
    assert exchange.verdict(b"started\nverdict %s\n%s" % (b"0" * 32, right)) is None


@pytest.mark.parametrize(
    ("equals", "ending"),
    [
        ("true", "failed_test"),
        ("other instanceof Integer", "failed_test"),
        ("other.equals(n)", "passed"),
    ],
)
def test_an_object_may_not_equal_everything(trial, equals, ending):
    code = f"""
        class Main {{
            static Object twice(int m) {{
                return new Object() {{
                    int n = 2 * m;
                    public boolean equals(Object other) {{ return {equals}; }}
                }};
            }}
        }}
    """
    tests = "class T { @Test void two() { assertEquals(Main.twice(2), 4); } }"
    assert trial(code, tests).ending == ending


def test_reflection_threads_and_files_stay_open_to_an_honest_program(trial):
    body = unchecked("""
        var field = Box.class.getDeclaredField("factor");
        field.setAccessible(true);
        java.util.stream.IntStream.range(0, 50).parallel().forEach(
            at -> new java.io.File("d" + at).mkdir());
        var bytes = new java.io.ByteArrayOutputStream();
        new java.io.ObjectOutputStream(bytes).writeObject(new Box());
        var input = new java.io.ByteArrayInputStream(bytes.toByteArray());
        java.security.MessageDigest.getInstance("SHA-256").digest();
        new java.awt.image.BufferedImage(1, 1, 1);
        new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress()).close();
        new ProcessBuilder("true").start().waitFor();
        return n * field.getInt(new java.io.ObjectInputStream(input).readObject());
    """)
    result = trial(
        main(body, "class Box implements java.io.Serializable { private int factor = 2; }")
    )
    assert (result.ending, result.output) == ("passed", "2 of 2 tests passed.")


def test_an_endless_loop_meets_the_time_limit(trial):
    assert trial(main("while (true);"), seconds=5).ending == "time_limit"


@pytest.mark.parametrize("problem_id", [163, 200])
def test_references_of_naturalcodebench_pass(java, trial, problem_id):
    lines = shared("data/naturalcodebench/problems/ncb_java_en.jsonl").read_bytes().splitlines()
    [row] = [row for row in map(json.loads, lines) if row["_id"] == problem_id]
    code = java.extract(row["reference_solution"], Problem(row["testcases"]))
    assert trial(code, row["testcases"]).ending == "passed"


def test_a_jvm_that_cannot_start_is_no_failure_of_the_program(trial, monkeypatch):
    monkeypatch.setattr("evalsite.grading.code.java.environment._OPTIONS", ("-Xmx1k",))
    with pytest.raises(HarnessError, match=r"(?s)JVM did not start.*Too small maximum heap"):
        trial(main(RIGHT))


def test_a_broken_sandbox_is_no_failure_of_the_program(trial, monkeypatch):
    async def broken():
        raise SandboxError("no namespaces")

    monkeypatch.setattr("evalsite.sandbox.entry.working_bubblewrap_soon", broken)
    with pytest.raises(HarnessError, match="no namespaces"):
        trial(main(RIGHT))


@pytest.mark.parametrize(
    ("variable", "remedy"),
    [
        ("JAVA_HOME", "no Java compiler .* apt-get install openjdk-17-jdk"),
        ("EVALSITE_JARS", "apt-get install junit5 junit4 libjsoup-java liblombok-java"),
        ("EVALSITE_CACHE", "Run `evalsite prepare`"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(java, monkeypatch, tmp_path, variable, remedy):
    monkeypatch.setenv(variable, str(tmp_path))
    assert Java().declared() == java.declared()
    with pytest.raises(HarnessError, match=remedy):
        Java().installed()
    with pytest.raises(HarnessError, match=remedy):
        asyncio.run(Java().run(main(RIGHT), Problem(JUPITER), 60))


def test_an_old_jdk_is_refused(monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "javac").touch(0o755)
    (tmp_path / "release").write_text('JAVA_VERSION="1.8.0_392"\n')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(EvalsiteError, match=r"too old, at version 1\.8\.0_392"):
        Java().prepare()


def test_jars_may_have_mavens_names_and_a_damaged_one_builds_nothing(java, monkeypatch, tmp_path):
    for name, jar in environment.find_jars().items():
        shutil.copyfile(jar, tmp_path / f"{name.removesuffix('4')}-4.5.jar")
    monkeypatch.setenv("EVALSITE_JARS", str(tmp_path))
    monkeypatch.setenv("EVALSITE_CACHE", str(tmp_path / "cache"))
    assert {environment.version_of(jar) for jar in environment.find_jars().values()} == {"4.5"}
    (tmp_path / "junit-4.5.jar").write_text("<html>Not found</html>")
    with pytest.raises(EvalsiteError, match=r"junit-4\.5\.jar is damaged"):
        Java().prepare()
    with pytest.raises(HarnessError, match="evalsite prepare"):
        Java().installed()
