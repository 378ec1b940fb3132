// A transcript's texts, as readers see them. The build has rendered those that are not plain.

/** The node that shows one text of a transcript. `field` is question, reference, reply, baseline_reply or reasons; or options, with the option's `place`. */
export function markup(transcript, field, place) {
  const pick = (texts) => (place === undefined ? texts?.[field] : texts?.[field]?.[place]);
  const html = pick(transcript.html);
  if (!html) return pick(transcript);
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}
