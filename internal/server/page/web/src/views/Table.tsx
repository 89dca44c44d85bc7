import { useMemo, useState } from "preact/hooks";
import { usePage } from "../context";
import { whole } from "../format";

export interface Column<Row> {
  title: string;
  /** What the column is sorted by, and shows unless it has `text`. */
  value(row: Row): string | number;
  text?(row: Row): string;
  numeric?: boolean;
  /** Whether the cell should catch the eye. */
  alarming?(row: Row): boolean;
  onClick?(row: Row): void;
}

interface Props<Row> { rows: Row[]; columns: Column<Row>[]; usualSort: string; filterable?: boolean }

const pageRows = 100;
const collator = new Intl.Collator("en", { numeric: true });

function sorted<Row>(rows: Row[], column: Column<Row>, sign: number): Row[] {
  const order = column.numeric ? (a: unknown, b: unknown) => Number(a) - Number(b) : (a: unknown, b: unknown) => collator.compare(String(a), String(b));
  return rows.map((row) => ({ row, value: column.value(row) })).sort((a, b) => sign * order(a.value, b.value)).map(({ row }) => row);
}

/** The order is a column's title, after a minus sign if it descends. */
export function Table<Row>({ rows, columns, usualSort, filterable }: Props<Row>) {
  const { state, go } = usePage();
  const filter = filterable ? state.filter : "";
  const [limit, setLimit] = useState(pageRows);
  const named = (sort: string) => columns.find((column) => column.title === sort.replace(/^-/, ""));
  const sort = named(state.sort) ? state.sort : usualSort;
  const [by, descending] = [named(sort) ?? columns[0], sort.startsWith("-")];
  const ordered = useMemo(() => sorted(rows, by, descending ? -1 : 1), [rows, sort]);
  const wanted = filter.trim().toLowerCase();
  const kept = wanted ? ordered.filter((row) => columns.some((c) => !c.numeric && String(c.value(row)).toLowerCase().includes(wanted))) : ordered;
  const resort = (column: Column<Row>) => go({ sort: ((column === by ? !descending : column.numeric) ? "-" : "") + column.title });
  const cell = (row: Row, column: Column<Row>) => {
    const text = column.text?.(row) ?? column.value(row);
    if (column.alarming?.(row)) return <b class="bad">{text}</b>;
    return column.onClick ? <button class="link" onClick={() => column.onClick!(row)}>{text}</button> : text;
  };
  return (
    <div class="table">
      {filterable && (
        <p class="actions">
          <input aria-label="Filter the rows" placeholder="Filter the rows" value={filter} onInput={(event) => go({ filter: event.currentTarget.value }, true)} />
          <small>{whole(Math.min(limit, kept.length))} of {whole(kept.length)} rows{wanted && ` that match, of ${whole(rows.length)}`}</small>
        </p>
      )}
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} class={column.numeric ? "number" : ""} aria-sort={column !== by ? "none" : descending ? "descending" : "ascending"}>
                <button class="link" onClick={() => resort(column)}>{column.title}</button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {kept.slice(0, limit).map((row, i) => (
            <tr key={i}>{columns.map((column) => <td key={column.title} class={column.numeric ? "number" : ""}>{cell(row, column)}</td>)}</tr>
          ))}
        </tbody>
      </table>
      {kept.length > limit && <p class="actions"><button onClick={() => setLimit(limit + 5 * pageRows)}>Show more rows</button></p>}
    </div>
  );
}
