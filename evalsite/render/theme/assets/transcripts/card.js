// One question and one answer, as templates/_transcript.html has them for the examples.

import { element, fill, isWebAddress, outsideLink } from "./dom.js";
import { markup } from "./markup.js";

const RAW_STEP = 100_000; // characters laid out at a time

const query = (filters) => `?${new URLSearchParams(Object.entries(filters).filter(([, value]) => value !== ""))}`;

/** A link within the browser, from its own page. */
export const linkTo = (filters, attributes, ...children) => element("a", { href: query(filters), "data-filters": "", ...attributes }, children);

const tag = (kind, text) => element("span", { class: `tag ${kind}` }, text);
export const absent = (text) => element("p", { class: "absent" }, text);
const brief = (number) => String(Number(number.toPrecision(6)));

export class Cards {
  /** `setup` is from TranscriptPages.card_setup. Any page but the browser's gives the `browser`'s address. */
  constructor(setup, browser = "") {
    this.setup = setup;
    this.browser = browser;
    this.words = setup.words.transcript;
    for (const name of ["models", "names", "categories", "labels", "measures"]) this[name] = new Map(setup[name]);
    this.endings = new Map(Object.entries(setup.words.ending));
  }

  linkTo(filters, attributes, text) {
    return this.browser ? element("a", { href: this.browser + query(filters), ...attributes }, text) : linkTo(filters, attributes, text);
  }

  label(name) {
    const spaced = name.replaceAll("_", " ");
    return this.labels.get(name) ?? this.labels.get(spaced) ?? spaced;
  }

  verdict({ score }) {
    const { low, high, factor } = this.setup.scale;
    const shown = (kind, text) => tag(`verdict ${kind}`, text);
    if (score === null) return shown("", this.words.ungraded);
    if (factor !== 100) return shown("origin", fill(this.words.rated, { score: brief(score * factor), highest: brief(high * factor) }));
    if (score >= high) return shown("right", this.words.right);
    if (score <= low) return shown("wrong", this.words.wrong);
    return shown("warning", fill(this.words.partly, { score: (score * factor).toFixed(1) }));
  }

  verbatim(text) {
    const box = element("div", { class: "verbatim", tabindex: "0" });
    const showFrom = (start) => {
      const end = start + RAW_STEP + (text.codePointAt(start + RAW_STEP - 1) > 0xffff ? 1 : 0);
      box.append(element("div", {}, text.slice(start, end)));
      if (end >= text.length) return;
      const more = element("button", { type: "button" }, fill(this.setup.words.browser.more, { count: text.length - end }));
      box.appendChild(more).addEventListener("click", () => {
        more.remove();
        showFrom(end);
        box.focus({ preventScroll: true });
      });
    };
    showFrom(0);
    return box;
  }

  /** Its content is built when it is first opened. */
  fold(title, content, kind = "") {
    const fold = element("details", { class: `fold ${kind}` }, element("summary", {}, title));
    fold.addEventListener("toggle", () => fold.append(...[content()].flat()), { once: true });
    return fold;
  }

  folded(title, text) {
    return text && this.fold(title, () => this.verbatim(text));
  }

  rendered(transcript, field, kind = "reply") {
    const isCut = transcript[field].length > this.setup.longestRendered;
    return [element("div", { class: kind, tabindex: "0" }, markup(transcript, field)), isCut && absent(this.words.shortened)];
  }

  pair(name, text, shown = text) {
    if (!text) return null;
    const value = text.length > 160 || text.includes("\n")
      ? element("dd", {}, this.folded(this.words.show, text))
      : element("dd", { class: name }, shown);
    return [element("dt", {}, this.words[name]), value];
  }

  question({ id, category }, transcript) {
    const { question = "", options = [], reference, sources = [] } = transcript ?? {};
    const isCode = question.includes("\n    ") && !question.includes("```");
    const source = (address) => element("small", {}, isWebAddress(address) ? outsideLink(address, address) : address);
    return element("header", { class: "question" },
      element("div", { class: "caption" },
        element("h3", { class: "eyebrow" }, fill(this.words.question, { id })),
        tag("", this.categories.get(category) ?? category),
        this.linkTo({ id }, {}, this.words.everyone)),
      question && this.rendered(transcript, "question", isCode ? "asked indented" : "asked"),
      options.length && element("ol", { class: "options" }, options.map((_, place) => element("li", {}, markup(transcript, "options", place)))),
      element("dl", { class: "pairs" },
        reference && this.pair("reference", reference, markup(transcript, "reference")),
        sources.length && [element("dt", {}, this.words.sources), element("dd", {}, sources.map(source))]));
  }

  /** `problem` says why there is no transcript. */
  answer(answer, transcript, problem) {
    const { label, status } = answer.mark;
    const failure = this.setup.words.status[status];
    return element("div", { class: "answer" },
      element("header", {},
        element("h4", {}, this.names.get(answer.model)),
        this.models.get(answer.model).map((origin) => tag("origin", origin)),
        answer.repeat && tag("", fill(this.words.repeat, { number: answer.repeat + 1 })),
        label && !["correct", "incorrect", status].includes(label) && tag("", this.label(label)),
        failure && tag("warning", failure),
        this.verdict(answer.mark)),
      transcript ? this.body(transcript) : problem,
      this.links(answer));
  }

  body(transcript) {
    const { reply, reasoning, reasons, extracted, rule, measures = {}, finish_reason: ending, latency } = transcript;
    const { words, setup: { hasJudge } } = this;
    const measure = ([name, value]) =>
      element("div", {}, element("dt", {}, this.measures.get(name) ?? this.label(name)), element("dd", {}, brief(value)));
    const facts = [
      ending && (ending !== "stop" || "completion_tokens" in transcript) && fill(words.finish_reason, { reason: this.endings.get(ending) ?? ending }),
      ...["prompt_tokens", "completion_tokens"].map((name) => name in transcript && fill(words[name], { count: transcript[name] })),
      latency && fill(words.latency, { seconds: latency.toFixed(1) }),
    ];
    return [
      this.folded(words.reasoning, reasoning),
      reply?.trim() ? this.rendered(transcript, "reply") : absent(reply === undefined ? words.no_reply : ending === "refused" ? words.blocked : words.empty_reply),
      element("dl", { class: "pairs" }, this.pair("extracted", extracted), rule && rule !== "judge" && this.pair("rule", this.label(rule))),
      element("dl", { class: "measures" }, Object.entries(measures).map(measure)),
      reasons && element("details", { class: "fold reasons", open: "" },
        element("summary", {}, hasJudge ? words.reasons : words.output),
        hasJudge ? this.rendered(transcript, "reasons") : this.verbatim(reasons)),
      element("div", { class: "folds" },
        this.folded(words.raw, reply),
        hasJudge && this.folded(words.raw_reasons, reasons),
        this.turns(transcript)),
      element("p", { class: "facts" }, facts.map((fact) => fact && element("span", {}, fact))),
    ];
  }

  turns({ transcript: turns, given_turns: given = 1 }) {
    if (!turns.length) return null;
    const isEpisode = turns.length > given + 1;
    const turn = ({ role, content, reasoning }, at) =>
      element("div", { class: `turn ${role}` },
        element("span", { class: "eyebrow" }, this.setup.words.role[(at < given ? { assistant: "example" } : { user: "observation" })[role] ?? role]),
        this.folded(this.words.reasoning, reasoning),
        this.verbatim(content));
    const title = isEpisode ? fill(this.words.turns, { count: turns.length }) : this.words.prompt;
    return this.fold(title, () => (isEpisode ? turns : turns.slice(0, given)).map(turn), "turns");
  }

  links({ model, id, repeat, mark }) {
    const { words, setup: { release, benchmark, report } } = this;
    const permalink = this.linkTo({ model, id, repeat }, { class: "permalink" }, words.link);
    if (mark.score === null) return element("footer", {}, permalink);
    const facts = { release, benchmark, model, id, repeat, grade: this.verdict(mark).textContent, page: permalink.href };
    const [title, body] = [words.report_title, words.report_body].map((wording) => fill(wording, facts).toWellFormed());
    const reporting = report
      ? outsideLink(report.before_title + encodeURIComponent(title) + report.before_body + encodeURIComponent(body), words.report)
      : element("details", {}, element("summary", {}, words.report), element("p", {}, words.report_copy), this.verbatim(body));
    reporting.className = "report-grade";
    return element("footer", {}, permalink, reporting);
  }
}
