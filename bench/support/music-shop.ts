import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { dataset } from "../../test/support/optional.ts";

/** Questions of the Chinook database, from a key lookup to a three-table aggregate. `n` varies their constants. */
const QUERIES: ((n: number) => { sql: string; rows: number })[] = [
  (n) => ({ sql: `SELECT name, composer, unit_price FROM track WHERE track_id = ${1 + (n % 3_000)}`, rows: 1 }),
  (n) => ({ sql: `SELECT * FROM invoice WHERE invoice_id > ${n % 300} ORDER BY invoice_id LIMIT 50`, rows: 50 }),
  (n) => ({
    sql: `SELECT album.title, artist.name FROM album JOIN artist USING (artist_id)
          WHERE album_id > ${n % 300} ORDER BY album_id LIMIT 20`,
    rows: 20,
  }),
  (n) => ({
    sql: `SELECT genre.name, sum(line.unit_price * line.quantity) AS revenue
          FROM invoice_line line JOIN track USING (track_id) JOIN genre USING (genre_id)
          WHERE line.invoice_id > ${n % 100} GROUP BY 1 ORDER BY 2 DESC LIMIT 5`,
    rows: 5,
  }),
];

export function queryOf(round: number): { sql: string; rows: number } {
  return (QUERIES[round % QUERIES.length] as (typeof QUERIES)[number])(round);
}

/** Chinook's 11 tables, by themselves and with Spider's 873 beside them. */
export async function databases(): Promise<Record<string, string[]>> {
  const [chinook, spider] = [dataset("chinook"), dataset("spider")];
  if (!chinook || !spider) return {};
  const shop = await readFile(join(chinook, "chinook.sql"), "utf8");
  return { "11 tables": [shop], "884 tables": [shop, await readFile(join(spider, "schema.sql"), "utf8")] };
}
