import { GateError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { cutToLength, jsonBytes, takeWithin } from "../size.ts";
import { renderDdl } from "./ddl.ts";
import { splitName } from "./names.ts";
import { findTable, tableHint } from "./sql/resolve.ts";
import { typesOf, type VisibleCatalog, type VisibleTable } from "./visible.ts";

const PAGE_SIZE = 200;
const LISTED_DESCRIPTION_LENGTH = 300;
const MOST_LISTED_LABELS = 20;
const ROOM_BYTES = LIMITS.resultBytes - 8_000;

export interface TableSummary {
  name: string;
  kind: string;
  description: string | null;
  /** The labels of each short enum that its columns use. */
  enums?: Record<string, string[]>;
}

/** The tables whose keys come after `after`, and the key to go on from if there are more. */
export function listTables(visible: VisibleCatalog, after = ""): { tables: TableSummary[]; next?: string } {
  const left = [...visible.tables.values()].filter(({ key }) => key > after).sort((a, b) => (a.key < b.key ? -1 : 1));
  const summaries = left.slice(0, PAGE_SIZE).map((table): TableSummary => {
    const enums = typesOf([table], visible).flatMap(({ sql, labels }) =>
      labels && labels.length <= MOST_LISTED_LABELS ? [[sql, labels]] : [],
    );
    return {
      name: table.key,
      kind: table.kind,
      description: table.description === undefined ? null : cutToLength(table.description, LISTED_DESCRIPTION_LENGTH),
      ...(enums.length > 0 && { enums: Object.fromEntries(enums) }),
    };
  });
  const tables = takeWithin(summaries, ROOM_BYTES);
  return { tables, next: tables.length < left.length ? tables.at(-1)?.name : undefined };
}

/** The DDL of as many of the named tables as fit, and the keys of those that do not. */
export function describeTables(visible: VisibleCatalog, names: string[]): { ddl: string; omitted: string[] } {
  const tables = [...new Set(names.map((name) => tableNamed(name, visible)))];
  for (let count = tables.length; count > 0; count--) {
    // Comments give way only when a single table is too long with them.
    for (const commentLength of count > 1 ? [Infinity] : [Infinity, 200, 0]) {
      const ddl = renderDdl(tables.slice(0, count), visible, { commentLength });
      if (jsonBytes(ddl) <= ROOM_BYTES) return { ddl, omitted: tables.slice(count).map(({ key }) => key) };
    }
  }
  throw new GateError(
    "too_large",
    "This table's DDL is over the size limit. Get its columns with SELECT * ... LIMIT 0.",
  );
}

/** Takes a name as results spell it, or as SQL does. Without a schema, it may also be the only table of that name. */
function tableNamed(given: string, visible: VisibleCatalog): VisibleTable {
  const parts = splitName(given.trim()).toReversed();
  for (const fold of [false, true]) {
    const [name = "", schema] = parts.map(({ text, quoted }) => (fold && !quoted ? text.toLowerCase() : text));
    const namesakes = [...visible.tables.values()].filter((table) => schema === undefined && table.name === name);
    const table = findTable({ schema, name }, visible) ?? (namesakes.length === 1 ? namesakes[0] : undefined);
    if (table) return table;
  }
  throw new GateError("not_found", `There is no table "${given}".`, {
    hint: tableHint(parts[0]?.text ?? given, visible),
  });
}
