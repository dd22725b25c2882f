// Takes out what npm copies into the lock file that has addresses in it.
import { readFileSync, writeFileSync } from "node:fs";

const before = readFileSync("package-lock.json", "utf8");
const kept = (key, value) => (["funding", "deprecated"].includes(key) ? undefined : value);
const after = JSON.stringify(JSON.parse(before), kept, 2) + "\n";
if (after !== before) writeFileSync("package-lock.json", after);
