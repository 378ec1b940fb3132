// One question and one answer, as templates/transcripts/_transcript.html renders them for the examples.

import { element, fill, filled, isWebAddress, outsideLink, tag } from "./dom.js";
import { Explanations, figure } from "./explanations.js";
import { markup } from "./markup.js";
import { readableArguments, readableJson, toolNames, toolsText } from "./readable.js";

const UNCATEGORISED = "all";
const RAW_STEP = 100_000; // characters laid out at a time

const query = (filters) => `?${new URLSearchParams(Object.entries(filters).filter(([, value]) => value !== ""))}`;

export const absent = (text) => element("p", { class: "absent" }, text);
const eyebrow = (text) => element("span", { class: "eyebrow" }, text);
const callHeading = (title, { name, id }) =>
  element("p", { class: "call-heading" }, eyebrow(title), " ", element("code", {}, name), " ", element("small", {}, id));
const lastUserTurn = (turns) => Math.max(turns.findLastIndex((turn) => turn.role === "user"), 0);

/** A question's own dialogue, without system prompt and few-shot examples. Empty if it is a plain question. */
export function dialogueOf(transcript) {
  const { transcript: turns = [], given_turns: given = 1, dialogue_turns: count = 0 } = transcript ?? {};
  return turns.slice(given - count, given);
}

/** The call that a tool's message answers: the last one before it that has its id. */
const callBehind = (turns, result) =>
  turns.slice(0, turns.indexOf(result)).flatMap((turn) => turn.tool_calls ?? []).findLast((call) => call.id === (result.tool_call_id ?? ""));

/** An answer's messages, split where its own task begins, as in long_texts.py. */
function conversationOf({ transcript: turns, given_turns: given = 1, dialogue_turns: dialogueTurns, question }, shortestLeadIn) {
  const [prompt, episode] = [turns.slice(0, given), turns.length > given + 1 ? turns.slice(given) : []];
  if (dialogueTurns) {
    const hasExamples = prompt.slice(0, -dialogueTurns).some((turn) => turn.role === "assistant");
    const at = hasExamples ? given - dialogueTurns : 0;
    return { leadIn: prompt.slice(0, at), task: prompt.slice(at), episode };
  }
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
  if (prompt.at(-1).role === "tool") at = lastUserTurn(prompt);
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
    const [term, json] = [element("dt", {}, this.words[name]), readableJson(text)];
    if (json) {
      const isOpen = name === "reference" || !json.includes("\n");
      return [term, element("dd", { class: "json" }, isOpen ? this.verbatim(json) : this.folded(this.words.show, json))];
    }
    const value = name !== "rule" && (text.length > 160 || text.includes("\n"))
      ? element("dd", {}, this.folded(this.words.show, text))
      : element("dd", { class: name }, shown);
    return [term, value];
  }

  calls(made = []) {
    return made.map((call) => {
      const laidOut = readableArguments(call);
      return element("div", { class: "call" },
        callHeading(this.words.call, call),
        !laidOut && element("p", {}, tag("warning", this.words.bad_arguments)),
        this.verbatim(laidOut ?? call.arguments));
    });
  }

  likelihoods({ logprobs, options = [], measures = {} }) {
    const areOptions = options.length === logprobs.length;
    const isDivided = areOptions && "per_character" in measures;
    const row = (cell, ...texts) => element("tr", {}, texts.map((text) => text && element(cell, {}, text)));
    return element("table", { class: "likelihoods" }, element("tbody", {},
      row("th", this.words.option, this.words.logprob, isDivided && this.words.per_character),
      logprobs.map((logprob, at) => row("td",
        areOptions ? `${String.fromCharCode(65 + at)}. ${options[at]}` : String(at + 1),
        figure(logprob),
        isDivided && figure(logprob / ([...options[at]].length || 1), 3)))));
  }

  message(transcript, turn, title, kind = "") {
    const { role, content, reasoning, tool_calls: calls } = turn;
    const behind = role === "tool" && callBehind(transcript.transcript, turn);
    return element("div", { class: `turn ${role}${kind}` },
      behind ? callHeading(this.words.result, behind) : eyebrow(title),
      this.folded(this.words.reasoning, reasoning),
      (content || !calls) && this.verbatim(content),
      this.calls(calls));
  }

  givenMessages(transcript, turns, isContinued) {
    return turns.map((turn) => {
      const role = this.setup.words.role[turn.role === "assistant" ? "example" : turn.role];
      return this.message(transcript, turn, isContinued ? fill(this.words.continued, { role }) : role, " given");
    });
  }

  dialogue(transcript, turns, title) {
    return turns.length && element("details", { class: "fold dialogue", open: "" }, element("summary", {}, title), this.givenMessages(transcript, turns));
  }

  tools(tools) {
    const [names, most] = [toolNames(tools), this.setup.toolsNamed];
    const named = names.length > most ? [...names.slice(0, most), "…"] : names;
    return this.fold(fill(this.words.tools, { count: names.length, names: named.join(", ") }), () => this.verbatim(toolsText(tools)));
  }

  /** The notices about one model's answer to a question or, without a model, about the question. */
  notices(model, id) {
    const some = this.setup.notices.filter((each) => each.model === model && (!each.questions.length || each.questions.includes(id)));
    const item = ({ kind, text, date }) => element("li", {}, element("b", {}, kind), " ", element("span", {}, text), date && [" ", element("time", {}, date)]);
    return some.length && element("ul", { class: "notices" }, some.map(item));
  }

  question({ id, category }, transcript) {
    const { question = "", options = [], reference, sources = [], tools = [], criteria = [], json_schema: schema } = transcript ?? {};
    const dialogue = dialogueOf(transcript);
    const at = lastUserTurn(dialogue);
    const isCriteria = reference === criteria.map((each, place) => `${place + 1}. ${each.trim().replace(/\s+/g, " ")}`).join("\n"); // a checklist's
    const source = (address) => element("small", {}, isWebAddress(address) ? outsideLink(address, address) : address);
    return element("header", { class: "question" },
      element("div", { class: "caption" },
        element("h3", { class: "eyebrow" }, fill(this.words.question, { id })),
        this.category(category, "span", { class: "tag" }),
        this.linkTo({ id }, {}, this.words.everyone)),
      this.notices(null, id),
      this.dialogue(transcript, dialogue.slice(0, at), this.words.before),
      question && this.rendered(transcript, "question", "asked"),
      // What is asked often follows a long passage.
      question.length > this.setup.longestRendered && [
        element("div", { class: "asked" }, element("div", { class: "text-end" }, question.slice(-this.setup.shownEnd).toWellFormed())),
        this.folded(this.words.whole_question, question),
      ],
      options.length && element("ol", { class: "options" }, options.map((_, place) => element("li", {}, markup(transcript, "options", place)))),
      this.dialogue(transcript, dialogue.slice(at + 1), this.words.after),
      tools.length && this.tools(tools),
      element("dl", { class: "pairs" },
        reference && !isCriteria && this.pair("reference", reference, tools.length && reference === "[]" ? this.words.no_call : markup(transcript, "reference")),
        criteria.length && [
          element("dt", {}, this.words.criteria),
          element("dd", {}, element("ol", { class: "criteria" }, criteria.map((each) => element("li", {}, each)))),
        ],
        this.pair("schema", schema),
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
    const { reply, reasoning, reasons, extracted, rule, finish_reason: ending, latency, tool_calls: calls } = transcript;
    const { words, explanations } = this;
    const hasJudge = this.setup.hasJudge && !explanations.endings.has(transcript.label);
    const conversation = conversationOf(transcript, this.setup.shortestLeadIn);
    const findings = reasons && !hasJudge ? explanations.reasons(reasons) : reasons;
    const measure = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
    const facts = [
      ending && !transcript.logprobs && (ending !== "stop" || "completion_tokens" in transcript) && fill(words.finish_reason, { reason: this.endings.get(ending) ?? ending }),
      ...["prompt_tokens", "completion_tokens"].map((name) => name in transcript && fill(words[name], { count: transcript[name] })),
      latency && fill(words.latency, { seconds: figure(latency, 3) }),
    ];
    const noReply = reply === undefined || ending === "too_long" ? words.no_reply : ending === "refused" ? words.blocked : words.empty_reply;
    const repeatsCalls = calls && extracted?.startsWith(`${calls[0].name}(`);
    const json = reply && readableJson(reply);
    return [
      conversation.episode.length && eyebrow(words.last_reply),
      this.folded(words.reasoning, reasoning),
      json ? this.verbatim(json) : reply?.trim() ? this.rendered(transcript, "reply") : transcript.logprobs ? this.likelihoods(transcript) : !calls && absent(noReply),
      this.calls(calls),
      transcript.baseline_reply
        && element("details", { class: "fold baseline", open: "" }, element("summary", {}, words.baseline), this.rendered(transcript, "baseline_reply")),
      element("dl", { class: "pairs" }, !repeatsCalls && this.pair("extracted", extracted), this.pair("rule", explanations.why(transcript))),
      element("dl", { class: "measures" }, explanations.measures(transcript).map(measure)),
      reasons
        ? element("details", { class: "fold reasons", open: "" },
          element("summary", {}, hasJudge ? words.reasons : words.output),
          hasJudge ? this.rendered(transcript, "reasons") : this.verbatim(findings))
        : rule === "judge" && absent(words.hidden_reasons),
      element("div", { class: "folds" },
        this.folded(words.raw, reply),
        (hasJudge || findings !== reasons) && this.folded(hasJudge ? words.raw_reasons : words.raw_output, reasons),
        transcript.transcript.length && this.conversation(transcript, conversation)),
      element("p", { class: "facts" }, facts.map((fact) => fact && element("span", {}, fact))),
    ];
  }

  conversation(transcript, { leadIn, task, episode, isSplit }) {
    const { words } = this;
    const roles = this.setup.words.role;
    const message = (turn, title) => this.message(transcript, turn, title);
    const episodeMessages = () => {
      let number = 0;
      return episode.map((turn, at) => {
        if (turn.role !== "assistant") return message(turn, roles[turn.role === "user" ? "observation" : turn.role]);
        if (transcript.finish_reason === "too_long" && at === episode.length - 1) return absent(words.no_room);
        return message(turn, fill(words.model_turn, { number: ++number }));
      });
    };
    return this.fold(episode.length ? words.episode : words.prompt, () => [
      leadIn.length && [
        this.fold(words.lead_in, () => this.givenMessages(transcript, leadIn), "lead-in"),
        element("p", { class: "task-start" }, words.task),
      ],
      this.givenMessages(transcript, task, isSplit),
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
