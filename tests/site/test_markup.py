"""The renderer of questions and replies keeps what was written, and yields nothing that runs."""

import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalsite.site.markup import prose
from evalsite.site.markup.render import LONGEST_RENDERED, markdown, reply_html, typeset
from evalsite.site.text import visible
from tests.support.data.recordings import recordings
from tests.support.fidelity import loss, parsed
from tests.support.renderings import (
    AS_WRITTEN,
    LATEX_PIECES,
    LEFT_AS_SOURCE,
    TYPESET,
    UNFENCED_CODE,
    awkward_text,
)

RECORDED = ["gsm8k", "gaokao", "math", "ifeval"]
TAGS = {
    *("p", "hr", "a", "small", "em", "strong", "del", "code", "pre", "span", "blockquote", "h5"),
    *("ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mpadded", "mphantom", "menclose"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd", "mmultiscripts", "mprescripts"),
}
FORMULA = re.compile(r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\$[^$\n]*[\\^_][^$\n]*\$", re.DOTALL)

seeded = settings(derandomize=True, max_examples=300, deadline=None)
awkward_maths = st.tuples(
    st.sampled_from(["${}$", "$${}$$", r"\({}\)", "\\[\n{}\n\\]"]),
    st.lists(st.sampled_from(LATEX_PIECES), max_size=8).map("".join),
).map(lambda parts: parts[0].format(parts[1]))
MARKS = [
    *("*", "**", "_", "~~", "`", "\n", "\n", "\n\n", " ", "    ", "- ", "+ ", "> ", "## ", "3. "),
    *(
        "|",
        "\n|-|-|\n",
        "---",
        "=",
        "\\",
        "&",
        "<",
        "$",
        "word",
        "字",
        "：",
        "7",
        "(",
        ")",
        "\n```\n",
    ),
]
marked_text = st.lists(st.sampled_from(MARKS), max_size=25).map("".join)


@st.composite
def calculations(draw):
    operand = st.sampled_from(["7", "2.5", "x", "$40", "(a+1)", "15%", "n_1", "price", "单价"])
    operator = st.sampled_from(["*", "**", "+", "-", "/", "=", ">", "<", "~", "^"])
    text = draw(operand)
    for _ in range(draw(st.integers(1, 6))):
        space, sign, after = draw(st.sampled_from(["", " "])), draw(operator), draw(operand)
        is_chinese_bold = sign == "**" and not (text[-1] + after).isascii()
        text += f"{space}{'*' if is_chinese_bold else sign}{space}{after}"
    return text


@pytest.mark.parametrize("name", RECORDED)
def test_no_recorded_text_loses_a_digit_operator_or_currency_sign(name):
    texts = {(each.reply, markdown) for each in recordings(name)}
    texts |= {(each.question, typeset) for each in recordings(name)}
    losses = (loss(visible(text[:LONGEST_RENDERED]), render(text)) for text, render in texts)
    assert list(filter(None, losses)) == []


def test_recorded_arithmetic_has_no_markup_at_all():
    replies = [each.reply for each in recordings("gsm8k")]
    assert len(replies) == 5276
    assert [reply for reply in replies if reply_html(reply)] == []


@pytest.mark.parametrize("name", ["gaokao", "math", "ifeval"])
def test_nearly_all_recorded_formulas_are_typeset(name):
    texts = {(each.reply, markdown) for each in recordings(name)}
    texts |= {(each.question, typeset) for each in recordings(name)}
    typeset_count = left = 0
    for text, render in texts:
        page = parsed(render(text))
        typeset_count += len(page.findall(".//math"))
        outside = page.xpath(".//text()[not(ancestor::math or ancestor::code)]")
        left += len(FORMULA.findall("".join(outside)))
    assert typeset_count > 200
    assert typeset_count / (typeset_count + left) >= 0.99


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("8*5 = 40", "85 = 40"),
        ("- 5 = 3", "5 = 3"),
        ("3. a\n7. b", '<ol><li value="3">a</li><li value="4">b</li></ol>'),
        ("a|b\n-|-\n1|2|3", "<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></table>"),
        ("[a](http://b/1)", '<a href="http://b/1">a</a>'),
        (r"\(50% + 7\)", "<math><mn>50</mn></math>"),
        ("$5", "5"),
    ],
)
def test_the_check_of_losses_finds_them(text, html):
    assert loss(text, html)


@pytest.mark.parametrize("text", AS_WRITTEN)
def test_what_is_no_markup_keeps_every_character(text):
    assert reply_html(text) is None
    page = parsed(markdown(f"**Bold**\n\n{text}"))
    assert [(each.tag, each.text) for each in page.iterdescendants()] == [
        ("p", None),
        ("strong", "Bold"),
        ("p", text),
    ]


@pytest.mark.parametrize("render", [markdown, typeset])
@pytest.mark.parametrize("code", UNFENCED_CODE)
def test_code_without_a_fence_is_shown_as_code(code, render):
    assert parsed(render(code)).findtext("pre/code") == code
    assert parsed(render(f"Here it is:\n\n{code}\n\nThat is all.")).findtext("pre/code") == code


@seeded
@given(st.lists(calculations(), min_size=1, max_size=3), st.sampled_from(["\n", " and ", "，"]))
def test_calculations_keep_every_character(parts, between):
    text = between.join(parts)
    assert parsed(markdown(f"## Sums\n{text}")).findtext("p") == text


@seeded
@given(marked_text, st.sampled_from([markdown, typeset]))
def test_no_mix_of_marks_loses_a_sign_or_a_word(text, render):
    html = render(text)
    assert loss(text, html) is None
    assert re.findall("word|字", html) == re.findall("word|字", text)
    assert visible(html) == html


@seeded
@given(awkward_text | awkward_maths, st.sampled_from([markdown, typeset]))
def test_a_reply_or_question_yields_nothing_that_loads_or_runs(text, render):
    for element in parsed(render(text)).iterdescendants():
        assert element.tag in TAGS
        for name, value in element.items():
            is_link = (element.tag, name) == ("a", "href") and re.match("https?://", value)
            assert is_link or not re.search(r"^(on|id|src|href)|url\(|position", f"{name}={value}")


@seeded
@given(awkward_text.filter(lambda text: not re.search(r"[`$]|\\[(\[]|~~~", text)))
def test_a_question_without_code_or_maths_keeps_every_character(text):
    assert parsed(typeset(text)).text_content() == visible(text)


@seeded
@given(st.lists(st.integers(0, 9999), min_size=2), st.sampled_from([" and ", "-", "\n", "/", "和"]))
def test_prices_are_not_maths(prices, between):
    assert reply_html(between.join(f"${price}" for price in prices)) is None
    assert reply_html(between.join(f"{price}$" for price in prices)) is None


@pytest.mark.parametrize(("reply", "tag", "text"), TYPESET)
def test_markdown_maths_and_code_are_typeset(reply, tag, text):
    assert parsed(markdown(reply)).find(f".//{tag}").text_content() == text


@pytest.mark.parametrize("reply", LEFT_AS_SOURCE, ids=lambda reply: reply[:20])
def test_bad_or_huge_maths_stays_its_source(reply):
    page = parsed(markdown(reply))
    assert (len(page), page.text) == (0, reply)


@pytest.mark.parametrize(
    ("reply", "html"),
    [
        ("**42**", "<p><strong>42</strong></p>"),
        ("# Steps in C#", "<h5>Steps in C#</h5>"),
        ("<b>x</b>", "&lt;b&gt;x&lt;/b&gt;"),
        ("3. a\n3. b", '<ol><li value="3">a</li><li value="3">b</li></ol>'),
        ("7) a", """<ol><li value="7" style="list-style-type: '7) '">a</li></ol>"""),
        ("- one\nTotal", "<ul><li>one</li></ul><p>Total</p>"),
        ("a\n\n---\n\nb", "<p>a</p><hr /><p>b</p>"),
        (r"$\color{white}1$", "<math><mrow><mn>1</mn></mrow></math>"),
        (
            "![a](http://b/1.png)",
            '!<a href="http://b/1.png" rel="nofollow noopener noreferrer">a</a> '
            "<small>(http://b/1.png)</small>",
        ),
        # The theme would fetch a script from another host for a block of this class.
        ("```mermaid\na\n```", "<pre><small>mermaid</small><code>a</code></pre>"),
        ("a\x00b", "a␀b"),
    ],
)
def test_replies_are_rendered(reply, html):
    assert markdown(reply) == html


def test_a_key_that_is_bare_latex_is_typeset():
    assert parsed(typeset(r"-\frac{3}{8}\pi")).find("math/mfrac").text_content() == "38"
    for text in (r"Use \frac here", r"C:\pi\data", r"\frac{3}"):
        assert typeset(text) == text


def test_a_reply_is_shown_as_written_if_the_parser_drops_some_of_it(monkeypatch):
    monkeypatch.setattr(prose, "_escaped", lambda source: source)
    assert markdown("**a** $x$\n\n[1]: 42") == "**a** <math><mi>x</mi></math>\n\n[1]: 42"


@pytest.mark.parametrize(
    "piece",
    [
        *("> ", "> word\n", "- ", "- a\n ", "**a ", "*a", "_a ", "~~a", "[a](", "[a](http://", "["),
        *(
            "\\(",
            "\\[a",
            "$",
            "$$a ",
            "$a$ ",
            "$\\begin",
            "\\boxed{",
            "\\begin{align}",
            "`a``",
            "`",
        ),
        *("|-\n", "|-", "|", " ", "\n", "1", "```\n", "~~~ a b\n", "a = b\n", "# a\n", "if a:\n"),
        *(
            "<a>\n",
            "    a(",
            "\n ",
            "\\(\\sqrt" + "\\sqrt" * 290 + " x\\)",
            "$" + "x^{" * 140 + "$",
        ),
    ],
    ids=lambda piece: piece[:12],
)
def test_hostile_text_is_neither_slow_nor_huge(piece):
    for opening in ("", "*a*\n- 1 word", "def f():\n", "```java\n"):
        text = opening + piece * (LONGEST_RENDERED // len(piece))
        started = time.process_time()
        html = markdown(text)
        assert time.process_time() - started < 0.5
        assert len(html) < 20 * LONGEST_RENDERED


@pytest.mark.parametrize("language", ["python", "java", "js", "cpp", "go", "bash"])
def test_hostile_code_is_highlighted_in_time(language):
    markdown(f"```{language}\na\n```")
    for piece in ('"\\', "a ", "a\n", "/*", "a("):
        started = time.process_time()
        markdown(f"```{language}\n{piece * 3990}\n```")
        assert time.process_time() - started < 0.5
