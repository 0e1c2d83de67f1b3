import { type Command, Option } from "commander";
import type { AccessReport, GrantsReport, InitReport } from "../../shared/tables/reports.ts";
import { commaList } from "../io/arguments.ts";
import { print, table, warn } from "../io/output.ts";
import { admin } from "../remote/client.ts";

export function addTablesCommands(program: Command): void {
  program
    .command("init")
    .description("print a first configuration for the data database, from its tables and grants")
    .option("--read <a,b>", "the roles that read the tables which have no grants (default: none)", commaList)
    .action(async (options: { read?: string[] }, command: Command) => {
      const report = await admin<InitReport>(command, "tables/init", options);
      print(command, report, report.yaml);
    });

  program
    .command("access")
    .description("show the tables, columns and rows that a signed-in caller with these roles would see")
    .option("--roles <a,b>", "the caller's roles", commaList)
    .addOption(new Option("--anonymous", "a caller with no credential instead").conflicts("roles"))
    .action(async (caller: { roles?: string[]; anonymous?: boolean }, command: Command) => {
      const report = await admin<AccessReport>(command, "tables/access", caller);
      const rows = report.tables.map(({ name, columns, rows }) => [
        name,
        rows ? rows.join(" OR ").replace(/\s+/g, " ") || "none" : "all",
        columns.join(", "),
      ]);
      print(command, report, rows.length > 0 ? table(["TABLE", "ROWS", "COLUMNS"], rows) : "No tables.");
      for (const warning of report.warnings) warn(`Warning: ${warning}`);
    });

  program
    .command("grants")
    .description("print the SQL that makes the least-privileged login for the applied configuration")
    .option("--role <name>", "the login's name (default: askgate_reader)")
    .action(async (login: { role?: string }, command: Command) => {
      const report = await admin<GrantsReport>(command, "tables/grants", login);
      print(command, report, report.sql);
    });
}
