/** Splits at `\n` alone. Newer Nodes' `readline` also splits at U+2028, which a JSON string may hold as it is. */
export async function* linesOf(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let begun = "";
  for await (const chunk of bytes) {
    const [first, ...others] = decoder.decode(chunk, { stream: true }).split("\n");
    const lines = [begun + first, ...others];
    begun = lines.pop() ?? "";
    yield* lines;
  }
  yield begun;
}
