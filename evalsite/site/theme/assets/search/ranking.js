// Turning a query into terms, and ranking the index's entries by them.
import { GENERAL, SIMPLIFIED, SYNONYMS } from "./words.js";

const HAN = /\p{Script=Han}/u;
const POINTS = { wholeTitle: 10, inTitle: 4, inText: 1, titleCovered: 4, phrase: 3, phraseIsTitle: 30 };
const SYNONYM_SHARE = 0.8;
const OPTIONAL_SHARE = 0.15;
const segmenter = new Intl.Segmenter("zh", { granularity: "word" });

const literal = (text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
// "ＧＰＴ" becomes "gpt", and "對比" "对比".
const folded = (text) => [...text.normalize("NFKC").toLowerCase()].map((each) => SIMPLIFIED.get(each) ?? each).join("");
// Without spaces and punctuation, so that "gpt4o" finds "GPT-4o".
const bare = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");

export class Index {
  constructor(rows) {
    this.entries = rows.map((row) => ({ row, title: folded(row[1]), bareTitle: bare(folded(row[1])), text: folded(row[3]) }));
    const inTitles = this.entries.flatMap(({ title }) => title.match(/\p{Script=Han}+/gu) ?? []);
    const known = [...new Set([...inTitles, ...SYNONYMS.flat(), ...GENERAL])].filter((word) => word.length > 1 && HAN.test(word));
    this.known = new RegExp(`(${known.sort((a, b) => b.length - a.length).join("|")})`);
  }

  // The site's own terms come out first: the browser's dictionary has 安全性 as one word, and 智能体 as two.
  words(query) {
    const split = (text) => [...segmenter.segment(text)].filter((part) => part.isWordLike).map((part) => part.segment);
    const found = query.split(this.known).flatMap((part, at) => (at % 2 ? part : split(part)));
    return found.length ? [...new Set(found)] : [query];
  }

  terms(query) {
    const words = this.words(query);
    const isSingle = (word) => word.length === 1 && HAN.test(word);
    const isWeak = [(word) => GENERAL.has(word) || isSingle(word), isSingle].find((test) => !words.every(test));
    return words.map((word) => {
      const stem = word.replace(/(?<=[a-z]{3})s$/, "");
      const synonyms = SYNONYMS.filter((group) => group.includes(word) || group.includes(stem)).flat();
      const forms = [word, ...synonyms].map((form, at) => ({
        form,
        share: at ? SYNONYM_SHARE : 1,
        // What is typed may be part of a word. An English synonym must be a whole one.
        pattern: new RegExp(at && !HAN.test(form) ? `\\b${form}s?\\b` : literal(form)),
      }));
      return { forms, isOptional: isWeak?.(word) };
    });
  }

  // The entries that have every needed term, best first. If none has, `isExact` is false and they have some.
  find(typed) {
    const query = folded(typed);
    const terms = this.terms(query);
    const needed = terms.filter((term) => !term.isOptional).length;
    const rated = this.entries.map((entry) => rate(entry, query, terms));
    const exact = rated.filter((each) => each.found >= needed);
    const hits = exact.length ? exact : rated.filter((each) => each.isInTitle || 2 * each.found > needed);
    const patterns = terms.flatMap(({ forms, isOptional }) => (isOptional ? [] : forms.map((each) => each.pattern.source)));
    return {
      rows: hits.sort((a, b) => b.points - a.points).map((each) => each.row),
      isExact: exact.length > 0,
      marks: new RegExp(`(${patterns.sort((a, b) => b.length - a.length).join("|")})`, "i"),
    };
  }
}

function rate({ row, title, bareTitle, text }, query, terms) {
  const rating = { row, points: 0, found: 0, isInTitle: false };
  for (const { forms, isOptional } of terms) {
    const points = Math.max(...forms.map(({ form, pattern, share }) => {
      if (!pattern.test(title)) return pattern.test(text) ? share * POINTS.inText : 0;
      return share * ((title === form ? POINTS.wholeTitle : POINTS.inTitle) + (POINTS.titleCovered * form.length) / title.length);
    }));
    rating.points += isOptional ? OPTIONAL_SHARE * points : points;
    if (isOptional || !points) continue;
    rating.found += 1;
    rating.isInTitle ||= points > POINTS.inText && forms[0].form.length > 1;
  }
  const phrase = bare(query);
  if (phrase && bareTitle.includes(phrase)) {
    rating.found = terms.length;
    rating.points += bareTitle === phrase ? POINTS.phraseIsTitle : POINTS.phrase * (bareTitle.startsWith(phrase) ? 2 : 1);
  } else if (text.includes(query)) rating.points += POINTS.inText;
  return rating;
}
