/** A small model finds a deciding sentence more surely among a few than among many. */
const PASSAGE_CHARACTERS = 500;
/** How much of a passage's end is read again, so that words on a border are seen together. */
const OVERLAP_CHARACTERS = 120;

const MAX_SPAN_WORDS = 16;
/** Marks that part fields end a word too, but not inside "1,250" or "9:30". */
const WORD = /(?:[^\s,:;=|"<>{}]|(?<=\d)[,:](?=\d))+/g;

const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });

/** A text's sentences, each exactly as it stands there. */
export function sentencesOf(text: string): string[] {
  return [...segmenter.segment(text)].map(({ segment }) => segment.trim()).filter(Boolean);
}

/** Every short run of whole words, exactly as it stands in the text but for the punctuation around it. */
export function spansOf(text: string): string[] {
  const words = [...text.matchAll(WORD)];
  const spans = words.flatMap((first, position) =>
    words
      .slice(position, position + MAX_SPAN_WORDS)
      .map((last) =>
        text.slice(first.index, last.index + last[0].length).replace(/^[\s"'“‘([]+|[\s"'”’)\].,;:!?…]+$/g, ""),
      ),
  );
  return [...new Set(spans)].filter((span) => /[\p{L}\p{N}]/u.test(span));
}

/** Overlapping parts that cover a text, each exactly as it stands there, cut between sentences where possible. */
export function passagesOf(text: string): string[] {
  const passages: string[] = [];
  let rest = text.trim();
  while (rest.length > PASSAGE_CHARACTERS) {
    const end = breaksBetween(rest, PASSAGE_CHARACTERS / 2, PASSAGE_CHARACTERS).at(-1) ?? PASSAGE_CHARACTERS;
    passages.push(rest.slice(0, end).trim());
    rest = rest.slice(breaksBetween(rest, end - OVERLAP_CHARACTERS, end)[0] ?? end).trim();
  }
  return rest ? [...passages, rest] : passages;
}

/** The best places to cut in a range: where sentences start, or else words, or else characters. */
function breaksBetween(text: string, from: number, to: number): number[] {
  const head = text.slice(0, to + OVERLAP_CHARACTERS);
  const kinds = [segmenter.segment(head), head.matchAll(/(?<=\s)\S/g), head.matchAll(/./gsu)];
  for (const kind of kinds) {
    const places = [...kind].map(({ index }) => index).filter((index) => index >= from && index <= to);
    if (places.length > 0) return places;
  }
  return [];
}
