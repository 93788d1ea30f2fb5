// Runs the project in the working directory without a language host. Usage: driver.js up|preview|destroy

import { LocalWorkspace } from "@pulumi/pulumi/automation";

async function main(verb: string | undefined): Promise<void> {
  const program = async (): Promise<Record<string, unknown>> => ({ ...require("./index") });
  const stack = await LocalWorkspace.selectStack({ projectName: "web", stackName: "dev", program }, { workDir: "." });
  const onOutput = (text: string): void => void process.stdout.write(text);
  switch (verb) {
    case "up":
      return void (await stack.up({ onOutput }));
    case "preview":
      return void (await stack.preview({ onOutput, diff: true, expectNoChanges: true }));
    case "destroy":
      return void (await stack.destroy({ onOutput }));
    default:
      throw new Error(`unknown verb ${verb}`);
  }
}

main(process.argv[2]).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
