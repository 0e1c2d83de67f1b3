import type { Command } from "commander";
import { askDoctor, describeFindings } from "../doctor.ts";
import { print } from "../output.ts";
import { targetOf } from "../target.ts";

export function addDeployCommands(program: Command): void {
  program
    .command("doctor")
    .description("check a running askgate, and name the cause and the cure of each problem")
    .action(async (_options, command: Command) => {
      const report = await askDoctor(await targetOf(command));
      print(command, report, describeFindings(report.findings));
      if (!report.ok) process.exitCode = 1;
    });
}
