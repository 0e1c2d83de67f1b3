const LITERAL = /'(?:[^']|'')*'|"(?:[^"]|"")*"|(?<![\w$])\d+(?:\.\d+)?/g;
/** Only casts that change no text: `::varchar(2)` and `::date` do. */
const CAST =
  /::(?:text|character varying|bpchar|(?:\w+\.)?citext|smallint|integer|bigint|numeric)(?:\[\])?(?=[,)\] ])/g;
const TEST = String.raw`[\w$]+ (?:= \?|= ANY ARRAY\[\?(?:, \?)*\]|IS NULL)`;
const LIST = new RegExp(`^CHECK ${TEST}(?: OR ${TEST})*$`);

/**
 * The literals, as SQL, that checks on one column or domain allow, if any of them is a plain list.
 * Each check is as `pg_get_constraintdef` writes it.
 */
export function allowedBy(checks: string[] = []): string[] | undefined {
  const [first, ...others] = checks.flatMap((check) => {
    const literals: string[] = [];
    const shape = check.replace(LITERAL, (text) => {
      if (text.startsWith('"')) return "name";
      literals.push(text);
      return "?";
    });
    const plain = shape.replace(CAST, "").replace(/(?<![\w$])\(|\)/g, "");
    return LIST.test(plain) && literals.length > 0 ? [literals] : [];
  });
  return first?.filter((literal) => others.every((list) => list.includes(literal)));
}
