/** @jsxRuntime automatic @jsxImportSource hono/jsx */
import type { JSX } from "hono/jsx/jsx-runtime";
import { plural } from "../../../../shared/core/words.ts";
import { Empty, Table } from "../ui/parts.tsx";
import { Value } from "./values.tsx";

/** From `run_query`. The semantic tools add the optional keys. */
interface QueryResult {
  columns: string[];
  rows: (string | number | boolean | null)[][];
  truncated: boolean;
  verdicts?: { quote: string | null }[];
  counts?: Record<string, number>;
  operators?: { texts: number }[];
  sent_to_model?: { model: string | null };
}

export function Rows({ result }: { result: QueryResult }): JSX.Element {
  const { columns, rows, truncated, verdicts, counts = {}, operators = [], sent_to_model: sent } = result;
  const facts = [
    plural(rows.length, "row") + (truncated ? ", and more that were left out" : ""),
    ...Object.entries(counts).flatMap(([verdict, count]) => (count > 0 ? `${count} ${verdict}` : [])),
    ...(operators.length > 0 ? [plural(Math.max(...operators.map(({ texts }) => texts)), "text")] : []),
    ...(sent?.model ? [`read by ${sent.model}`] : []),
  ];
  return (
    <>
      {rows.length === 0 ? (
        <Empty title="No rows">Widen the query, or try other roles: a row rule may hide them from this caller.</Empty>
      ) : (
        <Table label="Rows" columns={verdicts ? [...columns, "quote"] : columns}>
          {rows.map((row, index) => (
            <tr>
              {row.map((cell) => (
                <td class="text">
                  <Value of={cell} />
                </td>
              ))}
              {verdicts && <td class="text">{verdicts[index]?.quote && <mark>{verdicts[index].quote}</mark>}</td>}
            </tr>
          ))}
        </Table>
      )}
      <p class="hint">{facts.join(" · ")}</p>
    </>
  );
}
