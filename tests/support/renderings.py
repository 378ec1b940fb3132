"""Replies that try the renderer, and how it must show them."""

from hypothesis import strategies as st

from evalsite.site import cache
from evalsite.site.markup import render

PIECES = [
    *("<script>", "</div>", "<!--", "-->", "<img src=x onerror=y>", "&#10;", "&", '"', "'", "\\"),
    *("\n", "\n\n", "\r", "\t", "    ", "```", "~~~", "# ", "- ", "|", "*", "`", "{: onclick=x }"),
    *("![a](http://127.0.0.1/a.png)", "[a](javascript:x)", "[a]: /b", "[a]", "[^1]: x", "[TOC]"),
    *('--8<-- "x"', "!!! note", 'data-search-a="', "\x00", "\x02wzxhzdk:0\x03", "\ud800", "中"),
]
awkward_text = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)

# A reply, an element that it yields, and the text in the first of those.
TYPESET = [
    (r"Half is $\frac{1}{2}$, at $5 or $6.", "mfrac", "12"),
    (r"So \(x^2\).", "msup", "x2"),
    (r"So $$ \sqrt{\pi} $$ it is.", "msqrt", "π"),
    ("Then:\n\\[\na_1\n- b\n\\]", "math", "a1−b"),
    ("1. Step\n   $$\n   \\boxed{7}\n   $$", "menclose", "7"),
    (r"$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$", "mtr", "a=b"),
    (r"So \boxed{\frac{1}{2}}.", "menclose", "12"),
    (r"$\mathcal{O}(n)$", "mi", "𝒪\ufe00"),
    (r"$a \not\in B$", "mo", "∉"),
    (r"$\overset{\text{点燃}}{=}$", "mover", "=点燃"),
    (r"$\underbrace{a}_{3}$", "munder", "a⏟3"),
    (r"$A \rightleftharpoons B$", "mo", "⇌"),
    (r"$$\begin{array}{c} 1 \\ \hline 2 \end{array}$$", "mtable", "12"),
    (r"\(50% + 7\)", "math", "50%+7"),
    (r"\[a \\[2pt] b\]", "mtable", "ab"),
    (r"\begin{align} a &= b \end{align}", "math", "a=b"),
    (r"\[\text{if $x$ is 3} \tag{2}\]", "math", "if\xa0x\xa0is\xa03(2)"),
    ("**答案：**北京", "strong", "答案："),
    ("答案是**“北京”**。", "strong", "“北京”"),
    ("**Answer:**42", "strong", "Answer:"),
    ("***Both*** and 8*5", "em", "Both"),
    ("It is _really so_.", "em", "really so"),
    ("~~41~~ 42", "del", "41"),
    ("Facts:\n- 15 choices\n- 14", "ul", "15 choices14"),
    ("Given:\n* k = 0.5", "li", "k = 0.5"),
    (r"$\$10,\!000$", "math", "$10,000"),
    ("1. One\n  - two", "ul", "two"),
    ("1. Run:\n\n    ```\n    if a:\n      b\n    ```", "code", "if a:\n  b"),
    ("Cut off:\n```\nx = 2*3*4", "pre", "x = 2*3*4"),
    (r"$\text{</math><script>alert(1)</script>}$", "mtext", "</math><script>alert(1)</script>"),
    ("`$a$` and $b$", "code", "$a$"),
    ("```python\ndef f(): pass\n```", "span", "def"),
    ("| a | b |\n|---|---|\n| **c** | d |", "td", "c"),
    ("a | b\n-|-\nc | d\\", "tbody", "cd\\"),
    ("> *a*", "em", "a"),
    ("[a](https://example.org/b)", "a", "a"),
]
LEFT_AS_SOURCE = [
    "It costs $5 and $6, or $7-$8.",
    r"$\frac{1}$",
    r"\(\nonsense{x}\)",
    r"$\def\a{\a\a}\a$",
    r"$\newcommand{\a}{\a\a}\a$",
    r"$x\hspace{900em}y$",
    r"$x\kern-3em y$",
    "$" + "{" * 900 + "x" + "}" * 900 + "$",
    "$" + "x+" * 2000 + "x$",
    "[a](javascript:alert(1))",
    "<img src=x onerror=alert(1)>",
]
# Each is shown character for character, alone and beside real Markdown.
AS_WRITTEN = [
    *("there are 8*5 = <<8*5=40>>40 pieces", "2**3 + 4**2 = 24", "a*b*c", "i*2*i", "长*宽*高"),
    *("(a+b)*(c+d)*(e+f)", "3 *4 and 5* 6", "a *b + c* d", "2*-3*-4", "5%*2*.5", "x**-1 + y**-1"),
    *("f(*args, **kwargs)", "snake_case_", "__init__", "_a_b_", "~5~", "~5 to ~6", "******"),
    *("$5 for one\nand 6$ for two", "2*$400=$<<400*2=800>>800", "$5-$6", "$5和6$", "$HOME/$USER"),
    *("$$ or $$$", "US$5/US$6", r"C:\new\_old \* \\ \$5", "a\\\nb", "&amp; &#65; &lt;"),
    *("12\n+ 5\n- 3\n* 2", "- 5 = 3", "- x + 3 = 5", "10 apples\n- 5 apples", "> 5", ">= 3"),
    *("> x + 1", "#### 18", "# of eggs = 9", "2024. That year", "42.", "007. Bond", "-5", "+"),
    *("Total\n=====", "Total\n---", "a | b\n-|-\n1 | 2 | 3", "[1]: http://127.0.0.1/", "[x] [^1]"),
    *("[a](../b)", "<http://127.0.0.1/>", "<!-- 5 -->", "a\n   b\n      c", "~~~\nwow\n~~~", "`a"),
]
UNFENCED_CODE = [
    "def f(i):\n    # Twice the square\n    return i*2*i\n\nprint(f(2))",
    "    return [x *y for x, y in z if x* 2]",
    "import re\n\n# Prices\nP = re.compile(r'\\(a\\)$b$')",
    "# Count\nn = 0\nfor each in __all__:\n\tn += 1",
    'draw((0,0)--(1,1));\nlabel("$x$", (1,1));',
    "public class A {\n    /** Sum. */\n    int a;\n}",
    '{\n  "a": "**b**"\n}',
]
LATEX_PIECES = [
    *(r"\text{<img src=x onerror=alert(1)>}", r"\text{</mtext></math><script>}", r"\color{red}"),
    *(r"\href{javascript:alert(1)}{x}", r"\style{position:fixed}{x}", r"\class{hero}{x}"),
    *(
        r'\hspace{1em" onclick="x}',
        r"\includegraphics{http://127.0.0.1:9/a.png}",
        r"\text{&#x0D800;}",
    ),
    *(r"\frac", r"\sqrt[", r"\left(", r"\right)", r"\begin{cases}", r"\end{cases}", r"\\"),
    *("{", "}", "^", "_", "&", "<", "x", "1", " ", "$"),
]


def change_renderer(reply_html=None, *, libraries=()):
    """For a command's `prepare`. Each list in `libraries` gains one, as after an upgrade."""
    if reply_html:
        render._RENDERERS["reply"] = lambda _: reply_html
    for name in libraries:
        setattr(cache, name, (*getattr(cache, name), "pytest"))
