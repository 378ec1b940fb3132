// A transcript's texts, as readers see them.

import { markdown, typeset } from "./markdown.js";

/** `field` is question, reference, reply or reasons; or options, with the option's `place`. */
export function markup(transcript, field, place) {
  const text = (place === undefined ? transcript[field] : transcript[field][place]).slice(0, 30_000);
  return ["reply", "reasons"].includes(field) ? markdown(text) : typeset(text);
}
