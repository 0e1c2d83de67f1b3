import fc from "fast-check";
import { expect, test } from "vitest";
import { passagesOf, spansOf } from "../../../local/models/passages.ts";

test("passages are short, stand in the text, and leave no word out", () => {
  const gap = fc.constantFrom(" ", ". ", "\n\n", "", "😀", "? ", " ".repeat(600));
  fc.assert(
    fc.property(fc.array(gap, { maxLength: 150, size: "max" }), (gaps) => {
      const text = gaps.map((after, index) => `W${index}w${after}`).join("");
      const passages = passagesOf(text);
      expect(passages.filter((part) => part.length > 500 || !part.isWellFormed() || !text.includes(part))).toEqual([]);
      const all = passages.join(" ");
      expect(gaps.filter((_, index) => !all.includes(`W${index}w`))).toEqual([]);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("a phrase is read whole wherever it falls in a text without sentences", () => {
  for (let words = 90; words < 105; words++) {
    const text = `${"word ".repeat(words)}my card was stolen ${"word ".repeat(50)}`;
    expect(passagesOf(text).join("|")).toContain("my card was stolen");
  }
});

test("a short text is one passage, and a blank one none", () => {
  expect(passagesOf(" Hello. Anyone there? ")).toEqual(["Hello. Anyone there?"]);
  expect(passagesOf(" \n")).toEqual([]);
});

test("spans keep numbers whole, and leave out the punctuation around them", () => {
  expect(spansOf("Total:1.234,50 (9:30).")).toEqual([
    "Total",
    "Total:1.234,50",
    "Total:1.234,50 (9:30",
    "1.234,50",
    "1.234,50 (9:30",
    "9:30",
  ]);
});
