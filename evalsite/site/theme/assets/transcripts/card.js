// One question and one answer, as templates/transcripts/_transcript.html renders them for the examples.

import { element, fill, filled, isWebAddress, outsideLink, tag } from "./dom.js";
import { Explanations, figure } from "./explanations.js";
import { markup } from "./markup.js";

const UNCATEGORISED = "all";
const RAW_STEP = 100_000; // characters laid out at a time

const query = (filters) => `?${new URLSearchParams(Object.entries(filters).filter(([, value]) => value !== ""))}`;

export const absent = (text) => element("p", { class: "absent" }, text);
const eyebrow = (text) => element("span", { class: "eyebrow" }, text);

/** An answer's messages, split where its own task begins, as in long_texts.py. */
function conversationOf({ transcript: turns, given_turns: given = 1, question }, shortestLeadIn) {
  const [prompt, episode] = [turns.slice(0, given), turns.length > given + 1 ? turns.slice(given) : []];
  if (!prompt.some((turn) => turn.role === "assistant")) {
    const { role, content = "" } = prompt.at(-1) ?? {};
    const before = content.slice(0, Math.max(content.lastIndexOf(question), 0)).replace(/(?<=^|\n)[^\n]*$/, "");
    if (!question || [...before].length < shortestLeadIn) return { leadIn: [], task: prompt, episode };
    const halves = [before, content.slice(before.length)].map((half) => ({ role, content: half }));
    return { leadIn: [...prompt.slice(0, -1), halves[0]], task: [halves[1]], episode, isSplit: true };
  }
  // An environment may set the task only after its prompt.
  let at = episode[0]?.role === "user" ? prompt.length : prompt.length - 1;
  if (!episode.length && prompt.at(-1).role === "assistant") at--; // the start of the reply was given
  return { leadIn: prompt.slice(0, at), task: prompt.slice(at), episode };
}

export class Cards {
  /** Builds a benchmark's cards. `setup` is from TranscriptPages.card_setup; `browser` is the browser's address, on other pages. */
  constructor(setup, browser = "") {
    this.setup = setup;
    this.browser = browser;
    this.words = setup.words.transcript;
    for (const name of ["models", "names", "categories", "withdrawals"]) this[name] = new Map(setup[name]);
    this.explanations = new Explanations(setup);
    this.endings = new Map(Object.entries(setup.words.ending));
  }

  /** A link into the browser. On the browser's own page, `data-filters` lets it follow the link without a reload. */
  linkTo(filters, attributes, text) {
    return element("a", { href: this.browser + query(filters), ...(!this.browser && { "data-filters": "" }), ...attributes }, text);
  }

  label(name) {
    return this.explanations.name(name);
  }

  /** A question's category, or nothing if the benchmark has no categories. */
  category(name, kind, attributes) {
    return (name !== UNCATEGORISED || this.categories.size > 1) && element(kind, attributes, this.categories.get(name) ?? name);
  }

  verdict({ score }) {
    const { low, high, factor } = this.setup.scale;
    if (score === null) return tag("verdict", this.words.ungraded);
    const kind = factor !== 100 ? "origin" : score >= high ? "right" : score <= low ? "wrong" : "warning";
    return tag(`verdict ${kind}`, this.explanations.verdict(score));
  }

  /** The tags for a mark's label and failure, where they say more than its verdict. */
  outcomeTags({ label, status }) {
    const failure = this.setup.words.status[status];
    return [label && !["correct", "incorrect", status].includes(label) && tag("", this.label(label)), failure && tag("warning", failure)];
  }

  verbatim(text) {
    const box = element("div", { class: "verbatim", tabindex: "0" });
    const showFrom = (start) => {
      const end = start + RAW_STEP + (text.codePointAt(start + RAW_STEP - 1) > 0xffff ? 1 : 0);
      box.append(element("div", {}, text.slice(start, end)));
      if (end >= text.length) return;
      const more = element("button", { type: "button" }, fill(this.words.more, { count: text.length - end }));
      box.appendChild(more).addEventListener("click", () => {
        more.remove();
        showFrom(end);
        box.focus({ preventScroll: true });
      });
    };
    showFrom(0);
    return box;
  }

  /** A collapsible section whose content is built when it is first opened. */
  fold(title, content, kind = "") {
    const fold = element("details", { class: `fold ${kind}` }, element("summary", {}, title));
    fold.addEventListener("toggle", () => filled(fold, {}, content()), { once: true });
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
    const value = name !== "rule" && (text.length > 160 || text.includes("\n"))
      ? element("dd", {}, this.folded(this.words.show, text))
      : element("dd", { class: name }, shown);
    return [element("dt", {}, this.words[name]), value];
  }

  /** The notices about one model's answer to a question or, without a model, about the question. */
  notices(model, id) {
    const some = this.setup.notices.filter((each) => each.model === model && (!each.questions.length || each.questions.includes(id)));
    const item = ({ kind, text, date }) => element("li", {}, element("b", {}, kind), " ", element("span", {}, text), date && [" ", element("time", {}, date)]);
    return some.length && element("ul", { class: "notices" }, some.map(item));
  }

  question({ id, category }, transcript) {
    const { question = "", options = [], reference, sources = [] } = transcript ?? {};
    const source = (address) => element("small", {}, isWebAddress(address) ? outsideLink(address, address) : address);
    return element("header", { class: "question" },
      element("div", { class: "caption" },
        element("h3", { class: "eyebrow" }, fill(this.words.question, { id })),
        this.category(category, "span", { class: "tag" }),
        this.linkTo({ id }, {}, this.words.everyone)),
      this.notices(null, id),
      question && this.rendered(transcript, "question", "asked"),
      // What is asked often follows a long passage.
      question.length > this.setup.longestRendered && [
        element("div", { class: "asked" }, element("div", { class: "text-end" }, question.slice(-this.setup.shownEnd).toWellFormed())),
        this.folded(this.words.whole_question, question),
      ],
      options.length && element("ol", { class: "options" }, options.map((_, place) => element("li", {}, markup(transcript, "options", place)))),
      element("dl", { class: "pairs" },
        reference && this.pair("reference", reference, markup(transcript, "reference")),
        sources.length && [element("dt", {}, this.words.sources), element("dd", {}, sources.map(source))]));
  }

  /** The card of one answer. `problem` says why there is no transcript. */
  answer(answer, transcript, problem) {
    const [withdrawal, meaning] = this.withdrawals.get(answer.model) ?? [];
    return element("div", { class: "answer" },
      element("header", {},
        element("h4", {}, this.names.get(answer.model)),
        this.models.get(answer.model).map((origin) => tag("origin", origin)),
        withdrawal && element("span", { class: "tag wrong withdrawn", title: meaning }, withdrawal),
        answer.repeat && tag("", fill(this.words.repeat, { number: answer.repeat + 1 })),
        this.outcomeTags(answer.mark),
        this.verdict(answer.mark)),
      this.notices(answer.model, answer.id),
      transcript ? this.body(transcript) : problem,
      this.links(answer));
  }

  body(transcript) {
    const { reply, reasoning, reasons, extracted, rule, finish_reason: ending, latency } = transcript;
    const { words, explanations, setup: { hasJudge } } = this;
    const conversation = conversationOf(transcript, this.setup.shortestLeadIn);
    const findings = reasons && !hasJudge ? explanations.reasons(reasons) : reasons;
    const measure = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
    const facts = [
      ending && (ending !== "stop" || "completion_tokens" in transcript) && fill(words.finish_reason, { reason: this.endings.get(ending) ?? ending }),
      ...["prompt_tokens", "completion_tokens"].map((name) => name in transcript && fill(words[name], { count: transcript[name] })),
      latency && fill(words.latency, { seconds: figure(latency, 3) }),
    ];
    const noReply = reply === undefined || ending === "too_long" ? words.no_reply : ending === "refused" ? words.blocked : words.empty_reply;
    return [
      conversation.episode.length && eyebrow(words.last_reply),
      this.folded(words.reasoning, reasoning),
      reply?.trim() ? this.rendered(transcript, "reply") : absent(noReply),
      element("dl", { class: "pairs" }, this.pair("extracted", extracted), this.pair("rule", explanations.why(transcript))),
      element("dl", { class: "measures" }, explanations.measures(transcript).map(measure)),
      reasons
        ? element("details", { class: "fold reasons", open: "" },
          element("summary", {}, hasJudge ? words.reasons : words.output),
          hasJudge ? this.rendered(transcript, "reasons") : this.verbatim(findings))
        : rule === "judge" && absent(words.hidden_reasons),
      element("div", { class: "folds" },
        this.folded(words.raw, reply),
        (hasJudge || findings !== reasons) && this.folded(hasJudge ? words.raw_reasons : words.raw_output, reasons),
        transcript.transcript.length && this.conversation(conversation, ending)),
      element("p", { class: "facts" }, facts.map((fact) => fact && element("span", {}, fact))),
    ];
  }

  conversation({ leadIn, task, episode, isSplit }, ending) {
    const { words } = this;
    const roles = this.setup.words.role;
    const message = ({ role, content, reasoning }, title) =>
      element("div", { class: `turn ${role}` }, eyebrow(title), this.folded(words.reasoning, reasoning), this.verbatim(content));
    const roleOf = (turn) => roles[turn.role === "assistant" ? "example" : turn.role];
    const episodeMessages = () => {
      let number = 0;
      return episode.map((turn, at) => {
        if (turn.role !== "assistant") return message(turn, roles[turn.role === "user" ? "observation" : turn.role]);
        if (ending === "too_long" && at === episode.length - 1) return absent(words.no_room);
        return message(turn, fill(words.model_turn, { number: ++number }));
      });
    };
    return this.fold(episode.length ? words.episode : words.prompt, () => [
      leadIn.length && [
        this.fold(words.lead_in, () => leadIn.map((turn) => message(turn, roleOf(turn))), "lead-in"),
        element("p", { class: "task-start" }, words.task),
      ],
      task.map((turn) => message(turn, isSplit ? fill(words.continued, { role: roleOf(turn) }) : roleOf(turn))),
      episodeMessages(),
    ], "turns");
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
