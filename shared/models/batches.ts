/** The rows in order, in as few batches as the limits allow. A row that is too large by itself goes alone. */
export function inBatches<Row>(
  rows: Row[],
  most: { rows: number; tokens: number },
  tokensOf: (row: Row) => number,
): Row[][] {
  const batches: Row[][] = [];
  let tokens = 0;
  for (const row of rows) {
    const last = batches.at(-1);
    const size = tokensOf(row);
    tokens += size;
    if (last && last.length < most.rows && tokens <= most.tokens) {
      last.push(row);
    } else {
      batches.push([row]);
      tokens = size;
    }
  }
  return batches;
}

/** Each part of a retry takes fewer rows down with it, but costs a call. */
const RETRY_PARTS = 4;

/** The batches in which to ask again for `missing`. After a reply with a `problem`, the same request would not help. */
export function retryBatches<Row>(missing: Row[], problem: string | undefined): Row[][] {
  const rows = problem === undefined ? missing.length : Math.ceil(missing.length / RETRY_PARTS);
  return inBatches(missing, { rows, tokens: Infinity }, () => 0);
}
